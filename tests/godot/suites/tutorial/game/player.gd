extends CharacterBody3D  # children: TandemReplica, TandemPredictor, PlayerInput


func _tandem_tick(input: PlayerInput, delta: float) -> void:
	rotation.y = input.yaw
	var wish := basis * Vector3(input.move.x, 0, input.move.y).limit_length() * 6.0
	velocity = Vector3(wish.x, velocity.y - 20.0 * delta, wish.z)
	if input.jump and is_on_floor():
		velocity.y = 7.0
	move_and_slide()
