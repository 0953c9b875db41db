class_name ArenaInput
extends TandemInput
## What a player wants to do in one tick. Tandem sends the exported variables to the server.

const SENSITIVITY := 0.0025
const MAX_PITCH := 1.5

@export var move: Vector2
@export var yaw: float
@export var pitch: float
@export var fire: bool
@export var jump: bool
@export var rocket: bool

## Plays in place of the keyboard and the mouse.
var bot: Bot


func _gather() -> void:
	if bot:
		bot.drive(self)
		return
	var aiming := Input.mouse_mode == Input.MOUSE_MODE_CAPTURED
	move = Input.get_vector("left", "right", "forward", "back")
	jump = Input.is_action_just_pressed("jump")
	fire = aiming and Input.is_action_pressed("fire")
	rocket = aiming and Input.is_action_just_pressed("rocket")


func _unhandled_input(event: InputEvent) -> void:
	var motion := event as InputEventMouseMotion
	if motion and not bot and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		yaw = wrapf(yaw - motion.screen_relative.x * SENSITIVITY, -PI, PI)
		pitch = clampf(pitch - motion.screen_relative.y * SENSITIVITY, -MAX_PITCH, MAX_PITCH)
