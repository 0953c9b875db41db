extends BenchFeature
## `count` instances of a scene come or go, spread over the ticks.

## "spawn", "despawn", "churn" (one goes, and one comes), "reparent", "hand_over" or "refer" (they
## come, and a replicated array lists them).
var action := "spawn"

var _scene: PackedScene
var _units := Node3D.new()
var _others := Node3D.new()
var _squad := Squad.new()
var _spawned: Array[Node] = []
var _handed_over: int = 0


class Squad:
	extends Node
	## Nodes, or for stock Godot their names.
	var members: Array = []


func prepare() -> void:
	_scene = load("res://features/scenes/%s_unit.tscn" % ("tandem" if is_tandem else "stock"))
	add_named(_units, "Units")
	add_named(_others, "Others")
	add_named(replicate(_squad, ["members"]), "Squad")
	if is_tandem:
		world.owner_changed.connect(func(_node: Node, _peer: int) -> void: _handed_over += 1)
		return
	multiplayer.set(&"max_delta_packet_size", 1 << 22)
	for parent: Node in [_units, _others]:
		var spawner := MultiplayerSpawner.new()
		spawner.add_spawnable_scene(_scene.resource_path)
		spawner.spawn_path = NodePath("../" + parent.name)
		add_named(spawner, parent.name + "Spawner")


func populate() -> void:
	if is_server and not _starts_empty():
		for i in count:
			_spawn()


func is_prepared() -> bool:
	return _starts_empty() or size_of(_units) == count


func act(tick: int) -> void:
	if not is_server:
		return
	@warning_ignore("integer_division")
	for i in range(count * tick / ticks, count * (tick + 1) / ticks):
		match action:
			"spawn":
				_spawn()
			"refer":
				_spawn()
				_squad.members.append(_spawned[i] if is_tandem else _spawned[i].name as Variant)
			"despawn":
				_spawned[i].queue_free()
			"churn":
				_spawned[i].free()
				_spawn()
			"reparent":
				_spawned[i].reparent(_others)
			"hand_over":
				world.set_owner_peer(_spawned[i], multiplayer.get_peers()[0])


func is_done() -> bool:
	match action:
		"despawn":
			return size_of(_units) == 0
		"churn":
			return size_of(_units) == count and _units.has_node("Unit%d" % (2 * count - 1))
		"reparent":
			return size_of(_others) == count
		"hand_over":
			return _handed_over == count
		"refer":
			var members := _squad.members
			return size_of(_units) == count and members.size() == count and members[-1] != null
	return size_of(_units) == count


func operations() -> int:
	return count


func _starts_empty() -> bool:
	return action in ["spawn", "refer"]


func _spawn() -> void:
	var unit: Node3D = _scene.instantiate()
	unit.position = Vector3(_spawned.size() % 100, 0, _spawned.size() / 100.0)
	add_named(unit, "Unit%d" % _spawned.size(), _units)
	_spawned.append(unit)
