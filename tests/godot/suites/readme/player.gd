extends CharacterBody3D  # player.gd; children: TandemReplica, TandemPredictor, the input above


func _tandem_tick(input: TandemInput, delta: float) -> void:
	var run: Vector2 = input.move.limit_length() * 6.0
	velocity = Vector3(run.x, velocity.y - 20.0 * delta, run.y)
	if input.jump and is_on_floor():
		velocity.y = 7.0
	move_and_slide()
