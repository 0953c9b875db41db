extends PhysicsTrial
## The first player stands on a car that the second drives straight on.


func _spawn_pawn(seat_number: int, id: int) -> Node3D:
	return world.spawn([WALKER, CAR][seat_number], id, Vector3(0, 2.1 - 1.4 * seat_number, 0), self)


func _place(seat_number: int) -> Vector3:
	return pawns[1].to_local(pawns[seat_number].position)


func _steer() -> void:
	controls.move.x = seat


func _on_server_tick(tick: int) -> void:
	if (pawns[1] as RigidBody3D).linear_velocity.length() > 19.5:
		result.get_or_add("fast", []).append(tick)
