extends VehicleBody3D
## `move.x` is the throttle, and `move.y` the wheel.

const TOP_SPEED := 20.0


func _tandem_tick(input: BenchControls, delta: float) -> void:
	var lacking := TOP_SPEED + 0.5 - linear_velocity.length()
	engine_force = input.move.x * 1500.0 * clampf(lacking, 0.0, 1.0)
	steering = move_toward(steering, input.move.y * 0.5, 2.0 * delta)
