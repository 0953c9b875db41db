extends BenchTrial
## The server throws a running player up and sideways, from outside its tick.
##
## The player runs along X and is thrown along Z, so the Z at which it is drawn shows the correction
## alone. Times are on the system's clock, which both processes share.

const RUNNER := preload("res://prediction/runner.tscn")
const INTERVAL_SECONDS := 1.5

var _is_over := false


func _ready() -> void:
	BenchCourse.add_floor(self)


func _populate() -> void:
	spawn_pawn(RUNNER, Vector3(0, 1.1, 0))


func _serve() -> Dictionary:
	var runner: BenchRunner = pawn
	var knocks: Array[Dictionary] = []
	for i in ceili(config.seconds / INTERVAL_SECONDS):
		await seconds(INTERVAL_SECONDS)
		await get_tree().physics_frame
		runner.position.z += 1.0
		runner.velocity.y = 5.0
		knocks.append({time = Time.get_unix_time_from_system(), z = runner.position.z})
	await seconds(INTERVAL_SECONDS)
	_finish.rpc_id(peer)
	return {knocks = knocks}


func _play() -> Dictionary:
	var runner: BenchRunner = pawn
	var frames: Array[Dictionary] = []
	runner.controls.move.x = 1.0
	while not _is_over:
		await get_tree().process_frame
		if absf(runner.position.x) > BenchCourse.REACH:
			runner.controls.move.x = -signf(runner.position.x)
		var frame := {
			time = Time.get_unix_time_from_system(),
			z = runner.look.global_position.z,
			corrections = world.get_prediction_stats(runner).corrections,
		}
		frames.append(frame)
	return {frames = frames}


@rpc("reliable")
func _finish() -> void:
	_is_over = true
