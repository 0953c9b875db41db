class_name BenchFilm
extends RefCounted
## Every entity's pose in each tick of the server, or in each frame of a client.

var _adapter: BenchAdapter
var _entities: Array[Node]
var _ticks := PackedFloat64Array()
var _poses: Array[Transform3D] = []


func _init(adapter: BenchAdapter) -> void:
	_adapter = adapter
	_entities = adapter.world.get_children()
	_entities.sort_custom(
		func(a: Node, b: Node) -> bool: return BenchAdapter.index_of(a) < BenchAdapter.index_of(b)
	)


func shoot() -> void:
	var tick := _adapter.shown_tick()
	if not is_nan(tick):
		_ticks.append(tick)
		for entity: Variant in _entities:
			_poses.append(entity.pose())


## Each picture as its tick and its poses.
func dump() -> Array:
	var pictures := []
	for i in _ticks.size():
		var poses := _poses.slice(i * _entities.size(), (i + 1) * _entities.size())
		pictures.append([_ticks[i], poses.map(BenchPeer.numbers_of)])
	return pictures
