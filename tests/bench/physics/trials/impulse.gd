extends PhysicsTrial
## Every two seconds, the server gives a car that drives in circles a shove of 4 m/s.

const INTERVAL := 120


func _steer() -> void:
	controls.move = Vector2(0.3, 0.5)


func _on_server_tick(tick: int) -> void:
	if tick % INTERVAL == 0:
		var car: RigidBody3D = pawns[0]
		var sense := 1.0 if tick % (2 * INTERVAL) == 0 else -1.0
		car.apply_central_impulse(car.basis.z * sense * 4.0 * car.mass)
		result.get_or_add("shoves", []).append(tick)
