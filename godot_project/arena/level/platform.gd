class_name MovingPlatform
extends AnimatableBody3D
## Glides to and fro on the server. Its TandemReplica does the rest.

@export var travel := Vector3(14, 0, 0)
@export var period := 10.0

var _time := 0.0

@onready var _start := position


func _physics_process(delta: float) -> void:
	if multiplayer.is_server():
		_time += delta
		position = _start + travel * (1.0 - cos(TAU * _time / period)) / 2
