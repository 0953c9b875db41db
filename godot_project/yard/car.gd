class_name YardCar
extends VehicleBody3D
## Belongs to nobody. Its driver's tick drives it, and every client nearby predicts it.

const FORCE := 900.0
const TOP_SPEED := 13.0

@onready var world := TandemMultiplayer.of(self).world


func drive(move: Vector2, delta: float) -> void:
	var pedal := -clampf(move.y * 1.5, -1.0, 1.0)
	var is_flat_out := linear_velocity.dot(basis.z) * signf(pedal) > TOP_SPEED
	engine_force = 0.0 if is_flat_out else pedal * FORCE
	brake = 0.0 if pedal else 3.0
	steering = move_toward(steering, -clampf(move.x * 1.5, -1.0, 1.0) * 0.55, 4.0 * delta)


func _tandem_tick(_input: PackedByteArray, delta: float) -> void:
	if world.get_attached(self).is_empty():
		drive(Vector2.ZERO, delta)
	if basis.y.y < 0.7:
		apply_torque(basis.y.cross(Vector3.UP).normalized() * 14.0 * mass)
