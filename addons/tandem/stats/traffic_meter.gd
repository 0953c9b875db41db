extends RefCounted
## Turns the running totals of [TandemWorld] into rates, for [TandemStats] and the editor.

## Bytes a second over the last sample, by the path of the object and by the name of the property.
var by_object: Dictionary[String, float] = {}
var by_property: Dictionary[String, float] = {}
## By the instance id of each object that took any bytes, and then by property.
var by_object_and_property: Dictionary[int, Dictionary] = {}
## Corrections in the last sample, and what differed in the latest of all.
var corrections := 0
var last_mismatch := ""

## By instance id, for the objects of the last sample only.
var _totals: Dictionary[int, Dictionary] = {}


## Takes a sample, [param seconds] after the previous one. An object counts from its second.
func sample(world: TandemWorld, seconds: float) -> void:
	var previous := _totals
	_totals = {}
	by_object = {}
	by_property = {}
	by_object_and_property = {}
	corrections = 0
	for entry: Dictionary in world.get_traffic():
		var node: Node = entry.node
		var prediction := world.get_prediction_stats(node)
		entry.corrections = prediction.get("corrections", 0)
		_totals[node.get_instance_id()] = entry
		var before: Dictionary = previous.get(node.get_instance_id(), entry)
		if entry.corrections > before.corrections:
			corrections += entry.corrections - before.corrections
			last_mismatch = prediction.last_mismatch
		var path := "%s/%s" % [node.get_parent().name, node.name]
		_add(by_object, path, (entry.bytes - before.bytes) / seconds)
		var rates: Dictionary[String, float] = {}
		for property: String in entry.properties:
			var bytes: int = entry.properties[property] - before.properties.get(property, 0)
			_add(by_property, property, bytes / seconds)
			_add(rates, property, bytes / seconds)
		if rates:
			by_object_and_property[node.get_instance_id()] = rates


func _add(rates: Dictionary[String, float], key: String, rate: float) -> void:
	if rate > 0.0:
		rates[key] = rates.get(key, 0.0) + rate
