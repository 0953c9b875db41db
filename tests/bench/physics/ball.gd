extends RigidBody3D
## A ball that its player rolls.

## The server changes it to cause a replay.
var serial := 0
## When the engine last moved it, outside a replay, in microseconds.
var moved_at := 0

@onready var _world := TandemMultiplayer.of(self).world


func _integrate_forces(_state: PhysicsDirectBodyState3D) -> void:
	if not _world.is_replaying():
		moved_at = Time.get_ticks_usec()


func _tandem_tick(input: BenchControls, _delta: float) -> void:
	apply_central_force(Vector3(input.move.x, 0, input.move.y) * 10.0 * mass)
