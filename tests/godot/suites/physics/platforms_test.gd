extends PredictionTestCase
## A predicted character on and beside moving platforms.

const FIXED_FPS := 60
const JOLT := true
const LINK := {latency_ms = 150.0, jitter_ms = 20.0}

## On the server.
var platform: Node


## A platform that [param motion] moves by the tick, on every peer or on the server alone, and a
## floor that is level with its top and ends at x = 0.
func stage(replicates: bool, motion: Callable, start: Variant, settings := {}) -> void:
	client = add_branch("Client")
	for branch in [client, server]:
		var body: Node = AnimatableBody2D.new() if flat else AnimatableBody3D.new()
		platform = build(block(body, 5, -0.25, 10, 0.5), {name = "Platform"}.merged(settings))
		if replicates:
			platform.add_child(replica())
		branch.add_child(platform)
		branch.add_child(ground(-15.05, -0.25, 30, 0.5))
		if branch == server or not replicates:
			var own_platform := platform
			world_of(branch).ticked.connect(func(tick): motion.call(own_platform, tick / 60.0))
	await join(LINK, client)
	runner = world.spawn(runner_scene(), id_of(client), start)
	own = await arrival(client, runner)
	await seconds(3)


## Walks to and fro for a while, and jumps as it turns if [param jumps]. In each leg the server
## causes a replay. Returns the corrections beyond those.
func pace(turns: int, leg_ticks: int, jumps := false) -> int:
	var before: int = stats().corrections
	var input := own.get_node("Input")
	for turn in turns:
		input.move = Vector2(1 if turn % 2 == 0 else -1, 0)
		await ticks(leg_ticks / 4)
		input.jump = jumps
		runner.ammo += 1
		await ticks(leg_ticks - leg_ticks / 4)
	input.move = Vector2.ZERO
	await seconds(1)
	return stats().corrections - before - turns


func ticks_on_platform() -> int:
	return runner.path.values().filter(func(state): return state[0].x > at(0.6, 0).x).size()


func assert_drawn_in_its_place() -> void:
	var place = client.get_node("Platform").to_local(own.position)
	assert_near(place, platform.to_local(runner.position), at(0.15, 0).x, "on the drawn platform")


func turn(body: Node, time: float) -> void:
	body.transform = Transform3D(Basis(Vector3.UP, time * 0.8), at(5, 1))


func walk_on_a_turntable(replicates: bool, settings := {}) -> void:
	await stage(replicates, turn, at(3, 2.4), settings)
	assert_eq(await pace(6, 30), 0, str(stats()))
	assert_true(runner.is_on_floor() and runner.position.y > 2.0, "it is still on it")
	assert_drawn_in_its_place()


func test_walking_on_a_replicated_turntable():
	await walk_on_a_turntable(true)


func test_walking_on_a_replicated_turntable_that_is_not_synced_to_the_physics():
	await walk_on_a_turntable(true, {sync_to_physics = false})


func test_walking_on_a_turntable_that_turns_by_the_tick():
	await walk_on_a_turntable(false)


## Along the floor's edge. It is long enough for the test.
func glide(body: Node, time: float) -> void:
	body.position.z = 12.0 - time


func step_on_and_off(replicates: bool, jumps: bool) -> void:
	await stage(replicates, glide, at(-2.5, 1.1))
	assert_eq(await pace(4, 80, jumps), 0, str(stats()))
	assert_between(ticks_on_platform(), 100, 300)
	assert_true(runner.position.z < -1.0, "it was carried")
	assert_near(own.position, runner.position, 0.01)


func test_stepping_on_and_off_a_replicated_platform():
	await step_on_and_off(true, false)


func test_jumping_on_and_off_a_replicated_platform():
	await step_on_and_off(true, true)


func test_stepping_on_and_off_a_platform_that_moves_by_the_tick():
	await step_on_and_off(false, false)


func test_stepping_on_and_off_a_replicated_platform_in_2d():
	flat = true
	# It slides under the floor's edge, so that there is never a gap.
	var slide := func(body, time): body.position = at(4.9 - 0.15 * time, -0.3)
	await stage(true, slide, at(-2.5, 1.1))
	assert_eq(await pace(4, 80, true), 0, str(stats()))
	assert_between(ticks_on_platform(), 100, 300)


func test_boarding_moves_the_node_without_a_jump():
	await stage(true, func(body, time): body.position.z = 3.0 * (4.0 - time), at(-1, 1.1))
	own.get_node("Input").move = Vector2.RIGHT
	var longest := 0.0
	for tick in 40:
		var before: Vector3 = own.position
		await ticks(1)
		longest = maxf(longest, absf(own.position.z - before.z))
	own.get_node("Input").move = Vector2.ZERO
	await seconds(1)
	assert_between(longest, 0.03, 0.15)
	assert_drawn_in_its_place()


func test_a_lift_that_turns_back_does_not_correct_its_rider():
	await stage(true, func(body, time): body.position = at(5, pingpong(2.0 * time, 3.0)), at(5, 5))
	var before: int = stats().corrections
	await seconds(5)
	assert_eq(stats().corrections, before, str(stats()))
	assert_drawn_in_its_place()


func test_a_platform_is_itself_again_outside_a_tick_and_may_be_freed():
	await stage(true, turn, at(3, 2.4))
	var copy: Node = client.get_node("Platform")
	var down := PhysicsRayQueryParameters3D.create(at(5, 5), at(5, -5), 1)
	assert_eq(copy.get_world_3d().direct_space_state.intersect_ray(down).rid, copy.get_rid())
	assert_eq(own.get_last_slide_collision().get_collider(), copy)
	platform.queue_free()
	world.ticked.disconnect(world.ticked.get_connections()[0].callable)
	await until(func(): return own.position.y < -5)
