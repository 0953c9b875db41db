class_name BenchRunner
extends CharacterBody3D
## The manual's first-person player, which also reports what it does.

signal fired(serial: int, aim: Vector3)

## How far the last tick moved it.
var stride := Vector3.ZERO

@onready var controls: BenchControls = $Controls
@onready var look: Node3D = $Look


func _tandem_tick(input: BenchControls, delta: float) -> void:
	var before := position
	rotation.y = input.yaw
	var wish := basis * Vector3(input.move.x, 0, input.move.y).limit_length() * 6.0
	velocity = Vector3(wish.x, velocity.y - 20.0 * delta, wish.z)
	if input.jump and is_on_floor():
		velocity.y = 7.0
	move_and_slide()
	stride = position - before
	if input.fire:
		fired.emit(input.serial, input.aim)
