extends CharacterBody2D


func _enter_tree() -> void:
	set_multiplayer_authority(name.to_int())


func _physics_process(_delta: float) -> void:
	if is_multiplayer_authority():
		velocity = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down") * 200.0
		move_and_slide()


func _unhandled_input(event: InputEvent) -> void:
	if is_multiplayer_authority() and event.is_action_pressed("ui_accept"):
		wave.rpc()


@rpc("authority", "call_local", "reliable")
func wave() -> void:
	$Greeting.show()
	create_tween().tween_callback($Greeting.hide).set_delay(1.0)
