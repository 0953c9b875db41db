class_name YardBot
extends RefCounted
## Fills in a player's input: it throws crates at the ball for a while, then drives at it.

const SPELL_SECONDS := 14.0

var _player: YardPlayer
var _ball: Node3D
var _time := 0.0
var _next_use := 0.0
var _stuck := 0.0


func _init(player: YardPlayer, ball: Node3D, drives_first: bool) -> void:
	_player = player
	_ball = ball
	_time = SPELL_SECONDS if drives_first else 0.0


func drive(input: YardInput) -> void:
	var delta := _player.get_process_delta_time()
	_time += delta
	var wants_car := int(_time / SPELL_SECONDS) % 2 == 1
	var car := _player.get_car()
	var thing := _player.find_free(&"cars" if wants_car else &"crates", INF)
	var wants_use := false
	if car:
		input.move = _steer(car, delta)
		wants_use = not wants_car
	elif thing and not _player.get_crate():
		input.move = _way_to(thing).limit_length()
		wants_use = _way_to(thing).length() < 2.2
	else:
		input.move = _way_to(_ball).limit_length()
		wants_use = _player.get_crate() != null and _way_to(_ball).length() < 7.0
	input.jump = not car and _player.is_on_wall() and randf() < 0.03
	input.use = wants_use and _time > _next_use
	if input.use:
		_next_use = _time + 0.8


func _way_to(target: Node3D) -> Vector2:
	var way := target.global_position - _player.global_position
	return Vector2(way.x, way.z)


## It aims a little behind the ball, and backs up when it has run into something.
func _steer(car: YardCar, delta: float) -> Vector2:
	var aim := car.to_local(_ball.global_position + Vector3.RIGHT * (_player.team * 2 - 1))
	var wheel := snappedf(clampf(-atan2(aim.x, aim.z), -0.6, 0.6), 0.2)
	_stuck = _stuck + delta if car.linear_velocity.length() < 1.0 or _stuck > 0.8 else 0.0
	_stuck = fmod(_stuck, 2.0)
	return Vector2(-wheel, 0.7) if _stuck > 0.8 else Vector2(wheel, -0.7)
