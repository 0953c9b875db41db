class_name BenchMarker
extends Node
## Measures how long snapshots wait on a client before they are drawn.
##
## It is not interpolated, so its stamp shows a snapshot's tick as soon as that arrives.

var stamp := 0
## In ticks, for each snapshot that was the newest in some frame.
var waits: Array[float] = []

var _last_stamp := 0

@onready var _world := TandemMultiplayer.of(self).world


func _ready() -> void:
	_world.replicate(self, ["stamp"], {interpolate = false})


func _physics_process(_delta: float) -> void:
	if multiplayer.is_server():
		stamp = _world.tick


func _process(_delta: float) -> void:
	if stamp > _last_stamp:
		_last_stamp = stamp
		waits.append(maxf(stamp - _world.get_view_time(), 0.0))
