extends BenchTrial
## Shoots at where a small, fast sphere is drawn. Each shot is one numbered press.

const RUNNER := preload("res://prediction/runner.tscn")
const TARGET := preload("res://prediction/target.tscn")
const MUZZLE := Vector3(0, 1.5, 20)
const RADIUS := 0.05
const NEAR_MISS := 0.03
const SPEED := 8.0
const TURNS_A_SECOND := 2.0
const REACH := 10.0

var _target: Node3D
var _direction := 1.0
var _shots: Array[Dictionary] = []


func _ready() -> void:
	BenchCourse.add_floor(self)


func _physics_process(delta: float) -> void:
	if not _target:
		return
	if _target.position.x * _direction > REACH or random.randf() < TURNS_A_SECOND * delta:
		_direction = -_direction
	_target.position.x += _direction * SPEED * delta


func _populate() -> void:
	_target = world.spawn(TARGET, 1, Vector3(0, MUZZLE.y, 0), self)
	world.set_hitbox(_target, RADIUS)
	spawn_pawn(RUNNER, MUZZLE)
	(pawn as BenchRunner).fired.connect(_judge)


func _serve() -> Dictionary:
	await ended
	return {shots = _shots}


func _play() -> Dictionary:
	var controls := (pawn as BenchRunner).controls
	var target: Node3D = find_child("Target*", false, false)
	for serial: int in int(config.shots):
		var due := Time.get_ticks_msec() + random.randi_range(35, 65)
		await controls.gathering
		while Time.get_ticks_msec() < due:
			await controls.gathering
		controls.fire = true
		controls.serial = serial
		controls.aim = target.global_position
		# Two presses before one tick are one press by definition.
		await world.ticked
	# The last shots may still be on their way.
	await seconds(2.0)
	return {fired = config.shots}


func _judge(serial: int, aim: Vector3) -> void:
	var across := (aim - MUZZLE).cross(Vector3.UP).normalized() * (1.0 if serial % 2 else -1.0)
	var rewound: Transform3D = world.get_rewound_hitboxes(peer, config.rewind_ms)[0].transform
	var shot := {
		serial = serial,
		centre = _hits(aim, peer),
		beside = _hits(aim + across * (RADIUS + NEAR_MISS), peer),
		present = _hits(aim, 0),
		age = world.tick - world.get_view_time(peer),
		error = rewound.origin.distance_to(aim),
	}
	_shots.append(shot)


func _hits(point: Vector3, viewer: int) -> bool:
	var hit := world.raycast_past(MUZZLE, point - MUZZLE, 100.0, viewer, [], config.rewind_ms)
	return hit.get("collider") == _target
