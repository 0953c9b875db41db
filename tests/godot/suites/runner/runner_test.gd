extends NetworkTestCase

const FIXED_FPS := 60
const ECHO := "res://suites/runner/echo_process.gd"


func test_fixed_fps_gives_one_tick_a_frame():
	await frames(1)
	var first := Engine.get_physics_frames()
	await frames(600)
	assert_eq(Engine.get_physics_frames() - first, 600)


func test_expected_errors_are_counted():
	expect_error("on purpose")
	push_error("wrong on purpose")
	push_warning("odd on purpose")
	assert_eq(error_count("on purpose"), 2)


func test_branches_connect_and_have_their_own_worlds():
	api_class = &"SceneMultiplayer"
	peer_class = &"ENetMultiplayerPeer"
	own_worlds = true
	var server := start_server()
	var connected := record(server.multiplayer.peer_connected)
	var client := await start_client()
	assert_eq(connected, [[client.multiplayer.get_unique_id()]])
	assert_ne(server.find_world_3d(), client.find_world_3d())
	assert_ne(server.find_world_2d(), client.find_world_2d())


func test_launched_processes_have_the_addon_or_lack_it():
	for with_addon in [true, false]:
		var process := launch(ECHO, Vector2(1, 2), with_addon)
		assert_eq(await process.receive("echo"), Vector2(1, 2))
		process.post("go on")
		assert_eq(await process.result(), 1 if with_addon else 0)


# Linux only: it runs sleep.
func test_a_program_runs_until_it_is_ended_and_only_then_stops():
	var programs := [0, 1, 2].map(func(_i): return start_program("sleep", ["60"]))
	programs[0].kill()
	programs[1].terminate()
	assert_eq(programs.map(func(it): return it.is_running()), [false, false, true])
	# Asked about -1, Godot would answer for the child that is left.
	assert_eq(programs[0].pid, -1)
