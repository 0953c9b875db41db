extends Camera3D

@onready var input: PlayerInput = $"../PlayerInput"


func _ready() -> void:
	current = input.is_local()


func _unhandled_input(event: InputEvent) -> void:
	if input.is_local() and event is InputEventMouseMotion:
		input.yaw -= event.screen_relative.x * 0.003
