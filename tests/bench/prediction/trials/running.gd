extends BenchTrial
## Runs and jumps alone over ramps and steps: response, corrections, inputs and waits.

const RUNNER := preload("res://prediction/runner.tscn")
const TURNS_A_SECOND := 0.15
const JUMPS_A_SECOND := 0.7

var _runner: BenchRunner
var _marker := BenchMarker.new()
## For each turn: the ticks that passed without the runner moving the new way.
var _delays: Array[int] = []
var _is_turning := false


func _ready() -> void:
	BenchCourse.add_floor(self)
	BenchCourse.add_obstacles(self)
	_marker.name = "Marker"
	add_child(_marker)


func _populate() -> void:
	spawn_pawn(RUNNER, Vector3(0, 1.1, 0))


func _serve() -> Dictionary:
	var before := world.get_input_stats(peer)
	await ended
	return gains(before, world.get_input_stats(peer))


func _play() -> Dictionary:
	_runner = pawn
	var before := world.get_prediction_stats(_runner)
	_marker.waits.clear()
	_runner.controls.gathering.connect(_steer)
	world.ticked.connect(_watch_turn)
	await seconds(config.seconds)
	var result := gains(before, world.get_prediction_stats(_runner))
	return result.merged({delays = _delays, waits = _marker.waits})


func _steer() -> void:
	var controls := _runner.controls
	var delta := get_process_delta_time()
	controls.yaw = sin(Time.get_ticks_msec() * 0.003) * 0.4
	controls.jump = random.randf() < JUMPS_A_SECOND * delta
	var is_leaving := _runner.position.x * controls.move.x > BenchCourse.REACH
	if is_leaving or controls.move.x == 0 or random.randf() < TURNS_A_SECOND * delta:
		controls.move.x = -1.0 if controls.move.x > 0 else 1.0
		_delays.append(0)
		_is_turning = true


func _watch_turn(_tick: int) -> void:
	_is_turning = _is_turning and _runner.stride.x * _runner.controls.move.x <= 0
	if _is_turning:
		_delays[-1] += 1
