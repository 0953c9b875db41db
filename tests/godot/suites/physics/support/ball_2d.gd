extends RigidBody2D
## Rolls by a force, and jumps by an impulse.

var jumps := 0
var secret := 0


func _tandem_tick(input, _delta: float) -> void:
	apply_central_force(Vector2(input.move.x, 0) * 600.0 * mass)
	if input.jump:
		apply_central_impulse(Vector2.UP * 250.0 * mass)
		jumps += 1
		$TandemPredictor.emit_event("jumped", [jumps])
