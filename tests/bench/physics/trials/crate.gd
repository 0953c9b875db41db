extends PhysicsTrial
## Walks into a crate all the time, and so pushes it across the floor.

var _crate: RigidBody3D


func _ready() -> void:
	world.spawned.connect(_on_spawned)


func _populate() -> void:
	world.spawn(CRATE, 1, Vector3(2, 0.5, 0), self)


func _spawn_pawn(_seat_number: int, id: int) -> Node3D:
	return world.spawn(WALKER, id, Vector3(0, 1.1, 0), self)


func _steer() -> void:
	if chance(6.0):
		var way := _crate.position - pawn.position
		controls.move = Vector2(way.x, way.z).normalized()


func _on_server_tick(_tick: int) -> void:
	result.pushed = result.get("pushed", 0.0) + _crate.linear_velocity.length() / 60.0


func _on_spawned(node: Node) -> void:
	if node is RigidBody3D:
		_crate = node
