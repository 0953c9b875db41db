class_name YardInput
extends TandemInput
## What a player wants to do in one tick. In a car, [member move] is the wheel and the pedals.

@export var move: Vector2
@export var jump: bool
@export var use: bool

## Plays in place of the keyboard.
var bot: YardBot


func _gather() -> void:
	if bot:
		bot.drive(self)
		return
	move = Input.get_vector("left", "right", "forward", "back")
	jump = Input.is_action_just_pressed("jump")
	use = Input.is_action_just_pressed("use")
