extends TandemInput  # player_input.gd, with "jump" in its events

@export var move: Vector2
@export var jump: bool


func _gather() -> void:
	move = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	jump = Input.is_action_just_pressed("ui_accept")
