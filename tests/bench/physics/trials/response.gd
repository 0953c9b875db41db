extends PhysicsTrial
## A car and a ball, far apart, whose players reverse the throttle twice a second.

var _speed := 0.0
## Ticks that have begun since the last reversal, until the body answers it.
var _waited := -1


func _spawn_pawn(seat_number: int, id: int) -> Node3D:
	return world.spawn([CAR, BALL][seat_number], id, Vector3(0, 1, 50 * seat_number), self)


func _steer() -> void:
	var throttle := 1.0 if Time.get_ticks_msec() % 1000 < 500 else -1.0
	if throttle != controls.move.x and _waited < 0:
		controls.move.x = throttle
		_waited = 0


func _on_client_tick(_tick: int) -> void:
	var state := PhysicsServer3D.body_get_direct_state((pawn as RigidBody3D).get_rid())
	var gain := state.linear_velocity.x - _speed
	_speed = state.linear_velocity.x
	# What a tick does to a body shows as the next one begins.
	if _waited > 0 and gain * controls.move.x > 0.02:
		result.get_or_add("delays", []).append(_waited - 1)
		_waited = -1
	elif _waited >= 0:
		_waited += 1
