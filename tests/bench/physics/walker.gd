extends CharacterBody3D
## Walks and jumps, and pushes the rigid bodies that it walks into.

const SPEED := 5.0
const PUSH_SPEED := 3.0


func _tandem_tick(input: BenchControls, delta: float) -> void:
	var wish := input.move.limit_length() * SPEED
	velocity = Vector3(wish.x, velocity.y - 20.0 * delta, wish.y)
	if input.jump and is_on_floor():
		velocity.y = 7.0
	move_and_slide()
	for index in get_slide_collision_count():
		var hit := get_slide_collision(index)
		var body := hit.get_collider() as RigidBody3D
		if body and absf(hit.get_normal().y) < 0.5:
			var lacking := maxf(PUSH_SPEED + body.linear_velocity.dot(hit.get_normal()), 0.0)
			body.apply_central_impulse(-hit.get_normal() * lacking * body.mass * 0.5)
			break
