extends RigidBody3D
## Rolls by a force, and jumps by an impulse.

var jumps := 0
var secret := 0


func _tandem_tick(input, _delta: float) -> void:
	apply_central_force(Vector3(input.move.x, 0, input.move.y) * 12.0 * mass)
	if input.jump:
		apply_central_impulse(Vector3.UP * 3.0 * mass)
		jumps += 1
		$TandemPredictor.emit_event("jumped", [jumps])
