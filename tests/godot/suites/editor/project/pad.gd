class_name Pad
extends TandemInput

@export var move: Vector2
@export var jump: bool

var unsent := 0
