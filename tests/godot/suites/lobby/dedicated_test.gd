extends "../session/room_case.gd"
## The lobby's scene as a dedicated server, started from the command line.

const BROADCASTS := true


func test_it_starts_the_game_when_all_are_ready_and_says_goodbye_on_sigterm():
	override("tandem/connect_timeout_seconds", 60.0)
	port = free_port()
	var options := ["--name=Night shift", "--password", "sesame", "--max-players", "64"]
	var server := _start(["--port", str(port)] + options)
	var guest := await enter({}, "sesame")
	assert_eq(guest.get_max_clients(), 64)
	assert_eq([guest.get_current_room_name(), column(guest, "id")], ["Night shift", [id(guest)]])
	guest.set_ready(true)
	await until(guest.is_game_started)
	guest.leave()
	guest = await enter({}, "sesame")
	assert_false(guest.is_game_started(), "an empty room is back in its lobby")

	Program.signal_process(server.pid, "TERM")
	await assert_left(guest, TandemSession.DISCONNECT_SERVER_SHUTDOWN, "closed the room")
	var outcome := await _outcome(server)
	assert_eq(outcome[1], "")
	# Windows gives a status of its own to a process whose console was closed.
	assert_true(outcome[0] == 0 or OS.has_feature("windows"), str(outcome))


func test_an_empty_room_is_back_in_a_lobby_that_the_games_scene_had_replaced():
	override("tandem/connect_timeout_seconds", 60.0)
	port = free_port()
	var server := _start(["--port", str(port)], "res://suites/lobby/title.tscn")
	for game in 3:
		var guest := await enter()
		var loaded := record(guest.scene_loaded)
		await until(func(): return guest.get_player(id(guest)).loaded)
		assert_eq([guest.is_game_started(), loaded], [false, []])
		guest.set_ready(true)
		await until(func(): return loaded == [["res://suites/session/level.tscn"]])
		var late := await enter()
		guest.leave()
		await until(func(): return late.get_players().size() == 1)
		assert_true(late.is_game_started(), "the game goes on for the last player")
		late.leave()
	var last := await enter()
	Program.signal_process(server.pid, "INT")
	await assert_left(last, TandemSession.DISCONNECT_SERVER_SHUTDOWN, "closed the room")
	assert_eq(await _outcome(server), [0, ""])


# Linux only: the relay is built for no other system here.
func test_the_demo_with_a_relay_prints_a_code_that_joins():
	var url := "udp://%s:%d" % [LOOPBACK, free_port()]
	start_program(OS.get_environment("TANDEM_RELAY"), ["--bind", url.trim_prefix("udp://")])
	var server := _start(["--port", str(free_port()), "--relay", url], "res://menu/launcher.tscn")
	var read_code := func():
		return RegEx.create_from_string(r"Its join code is (\w+)\.").search(server.printed)
	await until(read_code, 60.0)
	await enter({relay_url = url, game_id = "Arena"}, "", read_code.call().get_string(1))


func test_another_signal_ends_a_server_that_hangs():
	var server := await _start_hung(true)
	while server.is_running():
		server.program.send_signal("INT")
		await get_tree().create_timer(0.2).timeout
	_assert_cut_off(server)


func test_a_signal_ends_it_at_once_when_its_room_is_closed():
	var server := await _start_hung(false)
	server.program.send_signal("TERM")
	await until(func(): return not server.is_running())
	_assert_cut_off(server)


func test_a_mistake_ends_it_with_the_reason():
	open()
	var cases := [
		[_start(["--port", "seven"]), "--port needs a number"],
		[_start(["--port", str(port)]), "Port %d is already in use." % port],
		[_start(["--max-players", "5"], "res://suites/lobby/for_four.tscn"), "at most 4"],
	]
	for case in cases:
		var outcome := await _outcome(case[0])
		assert_eq(outcome[0], 1)
		assert_has(outcome[1], case[1])


func _start(options: Array, scene := "res://addons/tandem/lobby/lobby.tscn") -> Dictionary:
	var project := ProjectSettings.globalize_path("res://")
	var arguments := ["--headless", "--path", project, scene, "--"]
	arguments += ["--server", "--bind", LOOPBACK] + options
	var process := OS.execute_with_pipe(OS.get_executable_path(), arguments, false)
	after(func(): return OS.is_process_running(process.pid) and OS.kill(process.pid))
	process.printed = ""
	process.complaints = ""
	# On Windows the process waits until what it printed has been read.
	get_tree().process_frame.connect(func(): _read(process))
	return process


func _start_hung(keeps_room: bool) -> GodotProcess:
	var server := launch("res://suites/lobby/hung_server.gd", keeps_room)
	server.may_be_cut_off = true
	await server.receive("hanging")
	return server


func _assert_cut_off(server: GodotProcess):
	assert_false(server.has("result"))


## The exit status and the error output.
func _outcome(process: Dictionary) -> Array:
	await until(func(): return not OS.is_process_running(process.pid), 60.0)
	_read(process)
	return [OS.get_process_exit_code(process.pid), process.complaints]


func _read(process: Dictionary):
	process.printed += process.stdio.get_buffer(4096).get_string_from_utf8()
	process.complaints += process.stderr.get_buffer(4096).get_string_from_utf8()
