extends Node
## Merely loading this script leaves a trace.


static func _static_init():
	Engine.set_meta("tripwire", true)
