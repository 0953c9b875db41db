extends TandemInput
## Input that a test writes.

@export var move: Vector2
@export var yaw: float
@export var jump: bool
@export var fire: bool

## Called with this node each frame on the owner.
var pilot: Callable


func _gather() -> void:
	if pilot:
		pilot.call(self)
