extends TandemInput

@export var move: Vector2


func _gather() -> void:
	move = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
