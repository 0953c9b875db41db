extends "walker.gd"
## A walker whose `fire` takes the crate, wherever that is, or throws it.

@onready var _world := TandemMultiplayer.of(self).world


func _tandem_tick(input: BenchControls, delta: float) -> void:
	super(input, delta)
	var crate := get_node_or_null("../Crate")
	if not input.fire or not crate:
		return
	if _world.get_socket(crate):
		_world.detach(crate, velocity * 1.5 + Vector3.UP * 4.0)
	else:
		_world.attach(crate, $Look/Hand)
