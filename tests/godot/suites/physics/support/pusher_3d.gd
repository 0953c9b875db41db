extends CharacterBody3D
## Walks, and pushes the rigid bodies that it walks into.

## Called in each tick with a press of `fire`.
var trigger: Callable


func _tandem_tick(input, delta: float) -> void:
	rotation.y = input.yaw
	velocity = Vector3(input.move.x * 4.0, velocity.y - 20.0 * delta, input.move.y * 4.0)
	move_and_slide()
	for index in get_slide_collision_count():
		var hit := get_slide_collision(index)
		var body := hit.get_collider() as RigidBody3D
		if body and absf(hit.get_normal().y) < 0.5:
			var lacking := 3.0 + body.linear_velocity.dot(hit.get_normal())
			body.apply_central_impulse(-hit.get_normal() * maxf(lacking, 0.0) * body.mass * 0.5)
			break
	if input.fire and trigger:
		trigger.call()
