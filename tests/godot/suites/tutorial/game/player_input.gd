class_name PlayerInput extends TandemInput  # events = ["jump"]
@export var move: Vector2
@export var yaw: float
@export var jump: bool


func _gather() -> void:
	move = Input.get_vector("left", "right", "forward", "back")
	jump = Input.is_action_just_pressed("jump")
