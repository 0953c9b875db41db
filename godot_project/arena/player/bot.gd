class_name Bot
extends RefCounted
## Fills in an [ArenaInput] as a person would, from what this peer can see.

const TURN_SPEED := 5.0
const FAVOURITE_RANGE := 12.0

var _player: Player
var _strafe := 1.0
var _aim_error := Vector3.ZERO
var _until_next_idea := 0.0


func _init(player: Player) -> void:
	_player = player


func drive(input: ArenaInput) -> void:
	var delta := _player.get_process_delta_time()
	_until_next_idea -= delta
	var has_idea := _until_next_idea <= 0.0
	if has_idea:
		_until_next_idea = randf_range(0.4, 1.2)
		_strafe = [-1.0, 1.0].pick_random()
		_aim_error = Vector3(randfn(0, 0.9), randfn(0, 0.4), randfn(0, 0.9))
	var eye := _player.weapons.global_position
	var enemy := _nearest_enemy()
	var target := (enemy.position if enemy else Vector3.ZERO) + Vector3.UP + _aim_error
	var offset := target - eye
	var yaw := atan2(-offset.x, -offset.z)
	var in_sight := enemy != null and _is_clear(eye, target)

	input.yaw = wrapf(rotate_toward(input.yaw, yaw, TURN_SPEED * delta), -PI, PI)
	input.pitch = clampf(atan2(offset.y, Vector2(offset.x, offset.z).length()), -1.5, 1.5)
	input.move = Vector2(_strafe, 0.5 if in_sight and offset.length() < FAVOURITE_RANGE else -1.0)
	input.fire = in_sight and absf(angle_difference(input.yaw, yaw)) < 0.05
	input.jump = has_idea and (_player.is_on_wall() or randf() < 0.2)
	input.rocket = has_idea and input.fire and randf() < 0.3


func _nearest_enemy() -> Player:
	var nearest: Player
	var shortest := INF
	for other in _player.arena.get_players():
		var distance := other.position.distance_to(_player.position)
		if other != _player and other.health > 0 and distance < shortest:
			nearest = other
			shortest = distance
	return nearest


func _is_clear(from: Vector3, to: Vector3) -> bool:
	var query := PhysicsRayQueryParameters3D.create(from, to, Block.LAYER)
	return _player.get_world_3d().direct_space_state.intersect_ray(query).is_empty()
