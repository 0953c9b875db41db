extends VehicleBody3D  # children: TandemReplica, TandemPredictor, a TandemInput with `move`


func _tandem_tick(input: TandemInput, delta: float) -> void:
	engine_force = input.move.x * (1500.0 if linear_velocity.length() < 20.0 else 0.0)
	steering = move_toward(steering, input.move.y * 0.4, 2.0 * delta)
