extends PhysicsTrial
## A ball amid 1,000 crates at rest, and 19 that the server tosses four times a second.

const AWAKE := 19
const AT_REST := 1000

var _replayed := -1


func _populate() -> void:
	for index in AT_REST:
		var cell := Vector2i(index % 32, floori(index / 32.0)) - Vector2i(16, 16)
		world.spawn(CRATE, 1, Vector3(3 * cell.x + 1.5, 0.5, 3 * cell.y + 1.5), self)
	for index in AWAKE:
		var cell := Vector2i(index % 5 - 2, [-2, -1, 1, 2][floori(index / 5.0)])
		var crate: RigidBody3D = world.spawn(CRATE, 1, Vector3(3 * cell.x, 0.5, 3 * cell.y), self)
		crate.add_to_group("awake")


func _spawn_pawn(_seat_number: int, id: int) -> Node3D:
	return world.spawn(BALL, id, Vector3(0, 0.5, 0), self)


func _on_server_tick(tick: int) -> void:
	if tick % 15 == 0:
		pawns[0].set("serial", tick)
		for crate: RigidBody3D in get_tree().get_nodes_in_group("awake"):
			crate.apply_central_impulse(Vector3.UP * crate.mass)


func _on_client_tick(_tick: int) -> void:
	var spent: int = Time.get_ticks_usec() - pawn.get("moved_at")
	var replayed: int = world.get_prediction_stats(pawn).replayed_ticks
	if _replayed >= 0:
		result.get_or_add("steps", []).append([replayed - _replayed, spent])
	_replayed = replayed
