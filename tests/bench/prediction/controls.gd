class_name BenchControls
extends TandemInput
## The input of a trial's pawn.

## Each frame on the owner: the moment to set the variables.
signal gathering

@export var move: Vector2
@export var yaw: float
@export var jump: bool
@export var fire: bool
## Of the last shot: its number, and where its target was drawn.
@export var serial: int
@export var aim: Vector3


func _gather() -> void:
	gathering.emit()
