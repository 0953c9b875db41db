class_name MovingPlatform
extends AnimatableBody3D
## Glides to and fro. Every peer works out its place from the tick, so a predicted player meets it
## where the server will. A replicated one would be in the past, and a push from it mispredicted.

@export var travel := Vector3(14, 0, 0)
@export var period := 10.0

@onready var _start := position


func _ready() -> void:
	TandemMultiplayer.of(self).world.ticked.connect(_on_ticked)


func _on_ticked(tick: int) -> void:
	var seconds := float(tick) / Engine.physics_ticks_per_second
	position = _start + travel * (1.0 - cos(TAU * seconds / period)) / 2
