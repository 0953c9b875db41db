extends CharacterBody2D
## Walks, and pushes the rigid bodies that it walks into.

## Called in each tick with a press of `fire`.
var trigger: Callable


func _tandem_tick(input, delta: float) -> void:
	velocity = Vector2(input.move.x * 200.0, velocity.y + 1000.0 * delta)
	move_and_slide()
	for index in get_slide_collision_count():
		var hit := get_slide_collision(index)
		var body := hit.get_collider() as RigidBody2D
		if body and absf(hit.get_normal().y) < 0.5:
			var lacking := 150.0 + body.linear_velocity.dot(hit.get_normal())
			body.apply_central_impulse(-hit.get_normal() * maxf(lacking, 0.0) * body.mass * 0.5)
			break
	if input.fire and trigger:
		trigger.call()
