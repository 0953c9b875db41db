extends VehicleBody3D  # children: TandemReplica, TandemPredictor, a TandemInput with `move`


func _tandem_tick(input: TandemInput, delta: float) -> void:
	engine_force = input.move.x * 1500.0 * clampf(20.5 - linear_velocity.length(), 0.0, 1.0)
	steering = move_toward(steering, input.move.y * 0.4, 2.0 * delta)
