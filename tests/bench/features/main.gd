extends Node
## The server or the client of one row. It runs the trial with stock Godot and with Tandem in turn.
##
## The argument is the row as JSON. Each round's figures are printed as JSON after "FIGURES ".

const IDLE_TICKS := 30

var _row: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[0])
var _lockstep := BenchLockstep.new(_row.is_server, _row.lockstep_port)


func _ready() -> void:
	for round_number: int in _row.rounds:
		for side: String in _row.sides:
			var figures := await _run(side == "tandem")
			print("FIGURES ", JSON.stringify(figures.merged({side = side})))
	get_tree().quit()


## A script's error ends the trial's coroutine, and with it the ticks.
func _process(_delta: float) -> void:
	if Engine.get_physics_frames() > _lockstep.tick + IDLE_TICKS:
		get_tree().quit(1)


func _run(is_tandem: bool) -> Dictionary:
	var trial: BenchFeature = (load("res://features/trials/%s.gd" % _row.trial) as GDScript).new()
	trial.name = "Trial"
	trial.is_tandem = is_tandem
	trial.is_server = _row.is_server
	for key: String in _row.options:
		trial.set(key, _row.options[key])
	add_child(trial)
	var path := trial.get_path()
	var api: MultiplayerAPI = ClassDB.instantiate(
		&"TandemMultiplayer" if is_tandem else &"SceneMultiplayer"
	)
	get_tree().set_multiplayer(api, path)
	for server_first: bool in [true, false]:
		if trial.is_server == server_first:
			trial.open(_row.port)
		await _lockstep.pass_ticks(1)
	await _lockstep.until(func() -> bool: return not api.get_peers().is_empty())
	var figures := await _measure(trial)
	trial.close()
	trial.free()
	get_tree().set_multiplayer(null, path)
	await _lockstep.pass_ticks(10)
	return figures


func _measure(trial: BenchFeature) -> Dictionary:
	var idle := await _idle_usec()
	trial.prepare()
	await _lockstep.pass_ticks(10)
	trial.populate()
	await _lockstep.until(trial.is_prepared)
	var idle_scene := await _idle_usec()
	if not trial.counts_its_scene():
		idle = idle_scene

	trial.pop_sent_bytes()
	var first_tick := _lockstep.tick
	var start := _cpu_usec()
	for tick in trial.ticks:
		trial.act(tick)
		await _lockstep.pass_ticks(1)
	await _lockstep.until(trial.is_done)
	var usec := _cpu_usec() - start - idle * (_lockstep.tick - first_tick)
	var operations := float(trial.operations())
	return {usec = usec / operations, bytes = trial.pop_sent_bytes() / operations}


## What a tick costs, once things have settled.
func _idle_usec() -> float:
	await _lockstep.pass_ticks(IDLE_TICKS)
	var start := _cpu_usec()
	await _lockstep.pass_ticks(IDLE_TICKS)
	return (_cpu_usec() - start) / IDLE_TICKS


## The main thread's time on a core. The system brings that up to date when the thread sleeps.
func _cpu_usec() -> float:
	OS.delay_usec(50)
	var file := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ)
	return file.get_line().get_slice(" ", 0).to_float() / 1000.0
