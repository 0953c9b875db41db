extends PhysicsTrial
## The second player walks straight, and the first, who is faster, keeps treading on its heels.


func _spawn_pawn(seat_number: int, id: int) -> Node3D:
	return world.spawn(WALKER, id, Vector3(1.5 * seat_number, 1.1, 0), self)


func _steer() -> void:
	controls.move.x = [1.0, 0.7][seat]
