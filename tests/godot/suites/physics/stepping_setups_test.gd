extends TestCase
## The stepping is tried once in a process, so each of these starts its own.

const REPLAY := TandemWorld.PHYSICS_REPLAY
const FORECAST := TandemWorld.PHYSICS_FORECAST

var stock = preload("stepping_test.gd").stock_mode()


func in_process(what, settings := {}):
	return await launch("res://suites/physics/stepping_process.gd", what, true, settings).result()


func test_physics_on_its_own_thread_is_stepped_too():
	for engine in ["GodotPhysics3D", "Jolt Physics"]:
		var settings := {
			"physics/2d/run_on_separate_thread": true,
			"physics/3d/run_on_separate_thread": true,
			"physics/3d/physics_engine": engine,
		}
		assert_eq(await in_process("fall_beside_the_trial", settings), [stock, stock, true])


func test_a_game_without_3d_physics_replays_in_2d():
	var modes = await in_process("modes", {"physics/3d/physics_engine": "Dummy"})
	assert_eq(modes, {"both": stock, "2d": stock, "3d": FORECAST})


func test_a_pause_or_a_stopped_server_only_puts_the_trial_off():
	assert_eq(await in_process("pause_and_stop"), [stock, FORECAST, stock])


func test_a_bound_step_is_used_once_asked_for_and_only_if_a_body_falls_right():
	var seen = await in_process("bound_steps")
	assert_eq(seen, {"unasked": 0, "asked": 3, "2d": REPLAY, "3d": FORECAST, "both": FORECAST})
