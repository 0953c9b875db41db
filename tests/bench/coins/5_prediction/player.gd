extends CharacterBody2D


func _tandem_tick(input: TandemInput, _delta: float) -> void:
	velocity = input.move.limit_length() * 200.0
	move_and_slide()


func _unhandled_input(event: InputEvent) -> void:
	if is_multiplayer_authority() and event.is_action_pressed("ui_accept"):
		wave.rpc()


@rpc("authority", "call_local", "reliable")
func wave() -> void:
	$Greeting.show()
	create_tween().tween_callback($Greeting.hide).set_delay(1.0)
