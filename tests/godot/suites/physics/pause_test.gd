extends GroupTestCase
## A host that pauses its world, while its client plays on.

const FIXED_FPS := 60
const JOLT := true


func pause_with(scene: PackedScene) -> void:
	await enter(TYPICAL)
	await play(scene)
	steer(own, 1)
	await seconds(1)
	var before: int = stats().corrections
	runner.process_mode = Node.PROCESS_MODE_DISABLED
	await seconds(1)
	var held = own.position
	await seconds(1)
	assert_eq(own.position, held)
	assert_near(own.position, runner.position, at(0.2, 0).x)
	assert_between(stats().corrections - before, 0, 1, str(stats()))

	runner.process_mode = Node.PROCESS_MODE_INHERIT
	await seconds(3)
	assert_true(metres(own.position.x - held.x) > 5, "it moves again")
	assert_between(stats().corrections - before, 1, by_mode(4, 40), str(stats()))


func test_a_paused_character_waits_for_the_host():
	await pause_with(pusher_scene())


func test_a_paused_character_waits_for_the_host_in_2d():
	flat = true
	await pause_with(pusher_scene())


func test_a_paused_ball_waits_for_the_host():
	await pause_with(ball_scene())


func test_a_paused_ball_waits_for_the_host_when_it_is_forecast():
	ProjectSettings.set_setting(REPLAY_SETTING, false)
	await pause_with(ball_scene())
