extends PredictionTestCase
## The owner moves at once and agrees with the server.

const FIXED_FPS := 60
const JOLT := true


class Rocket:
	extends Node3D

	func _tandem_tick(_input, delta: float) -> void:
		position.x += 20.0 * delta


class Cursor:
	extends Control

	func _tandem_tick(_input, _delta: float) -> void:
		position.x += 1.0
		rotation += 0.1


class Counter:
	extends Node

	var total := 0
	var label := ""


## Moves by the tick, on every peer or on the server alone.
func add_platform(branch: Node, motion: Callable, replicates: bool) -> Node:
	var body: Node = AnimatableBody2D.new() if flat else AnimatableBody3D.new()
	var platform := build(block(body, 0, 3, 8, 0.5), {name = "Platform"})
	if replicates:
		platform.add_child(replica())
	branch.add_child(platform)
	if branch == server or not replicates:
		world_of(branch).ticked.connect(func(tick): motion.call(platform, tick / 60.0))
	return platform


func run_a_minute() -> void:
	await start(TYPICAL)
	var before := stats()
	run_about()
	await seconds(60)
	assert_eq(stats().corrections, before.corrections, str(stats()))
	var places: Array = runner.path.values().map(func(state): return state[0].x)
	assert_true(places.min() < at(-9, 0).x and places.max() > at(9, 0).x, "it ran the course")
	assert_between(runner.jumps, 20, 100)


func test_a_minute_of_running_and_jumping_needs_no_correction():
	await run_a_minute()


func test_a_minute_of_running_and_jumping_needs_no_correction_in_2d():
	flat = true
	await run_a_minute()


func replay_all_the_time() -> void:
	await start({latency_ms = 150.0})
	var before := stats()
	run_about()
	for i in 150:
		runner.ammo += 1
		await seconds(0.3)
	assert_eq(stats().corrections - before.corrections, 150, "one for each change, and no other")
	assert_eq(stats().last_mismatch, "ammo")
	assert_between(stats().replayed_ticks, 1400, 2500)
	var differing := 0
	for tick in range(world.tick - 2600, world.tick):
		var ours: Array = own.path[tick]
		var theirs: Array = runner.path[tick]
		differing += int(ours[0].distance_to(theirs[0]) > at(0.001, 0).x or ours[1] != theirs[1])
	# The course that it runs varies with the system and the tests before it. On some, Godot Physics
	# differs in a replay, in a few ticks that cause no correction.
	assert_between(differing, 0, 5)


func test_p1_replays_follow_the_servers_path():
	await replay_all_the_time()


func test_p1_replays_follow_the_servers_path_in_2d():
	flat = true
	await replay_all_the_time()


func test_input_moves_the_owner_in_the_next_tick():
	await start(HARSH)
	await frames(1)
	own.get_node("Input").move = Vector2.RIGHT
	await world_of(client).ticked
	assert_near(own.position.x, 0.1, 0.001)
	assert_eq(runner.position.x, 0.0)


func test_a_knock_back_is_one_correction_and_is_smoothed_on_the_visuals_only():
	await start({latency_ms = 150.0})
	var before := stats()
	runner.health = 1
	await seconds(1)
	assert_eq([own.health, stats().corrections], [1, before.corrections])

	runner.position.z += 2
	await until(func(): return own.position.z != 0, 0.2)
	assert_near(own.position.z, 2.0, 0.001)
	assert_between(own.get_node("Look").global_position.z, 0.0, 0.5)
	await seconds(0.15)
	assert_near(own.get_node("Look").position, Vector3.ZERO, 0.001)
	await seconds(1)
	assert_eq([stats().corrections - before.corrections, stats().last_mismatch], [1, "position"])
	assert_near(stats().last_error, 2.0, 0.001)


func ride(replicates: bool, motion: Callable) -> void:
	client = add_branch("Client")
	var platform := add_platform(server, motion, replicates)
	add_platform(client, motion, replicates)
	await join(TYPICAL, client)
	await seconds(1)
	runner = world.spawn(runner_scene(), id_of(client), platform.position + at(2, 1.3))
	own = await arrival(client, runner)
	await seconds(3)
	var before := stats()
	var place = platform.to_local(runner.position)
	for i in 10:
		runner.ammo += 1
		await seconds(1)
	assert_eq(stats().corrections - before.corrections, 10, str(stats()))
	assert_near(platform.to_local(runner.position), place, at(0.15, 0).x, "carried once a tick")
	assert_near(client.get_node("Platform").to_local(own.position), place, at(0.25, 0).x)


func sway(platform: Node, time: float) -> void:
	platform.position = at(sin(time) * 3.0, 3.0 + cos(time * 0.7))


func test_p2_riding_a_platform_that_moves_by_the_tick():
	await ride(false, sway)


func test_p2_riding_a_replicated_platform():
	await ride(true, sway)


func test_p2_riding_a_turning_platform():
	await ride(true, func(platform, time): platform.rotation.y = time * 0.5)


func test_p2_riding_a_platform_in_2d():
	flat = true
	await ride(true, sway)


func test_p4_an_event_fires_once_everywhere_and_is_cancelled_if_denied():
	await start(TYPICAL)
	var onlooker := await arrival(await join(), runner)
	var events := [runner, own, onlooker].map(
		func(it): return record(it.get_node("TandemPredictor").event)
	)
	var cancelled := record(own.get_node("TandemPredictor").event_cancelled)
	runner.position.z += 1
	own.get_node("Input").fire = true
	await ticks(2)
	assert_eq(events, [[], [["shot", [4]]], []])
	await seconds(1)
	assert_eq(events, [[["shot", [4]]], [["shot", [4]]], [["shot", [4]]]])
	assert_eq([cancelled, onlooker.ammo], [[], 4])

	runner.ammo = 0
	own.get_node("Input").fire = true
	await seconds(1)
	assert_eq(events.map(func(list): return list.size()), [1, 2, 1])
	assert_eq([cancelled, own.ammo], [[["shot", [3]]], 0])


func test_a_projectile_is_there_at_once_and_is_matched_or_freed():
	await start(TYPICAL)
	for predicts in [true, false]:
		var rocket := replicated(Rocket.new(), {}, [TandemPredictor.new()] if predicts else [])
		for node in [runner, own]:
			build(node, {rocket = rocket, shots = []})
		runner.position.y += 0.01
		own.get_node("Input").fire = true
		await ticks(2)
		var local: Node = own.shots[0]
		assert_eq(world_of(client).get_owner_peer(local), id_of(client))
		var steps := []
		for i in 60:
			var before: float = local.position.x
			await ticks(1)
			steps.append(local.position.x - before)
		assert_eq(copy_of(client, runner.shots[0]), local)
		assert_true(own.shots.all(func(shot): return shot == local), "a replay makes no other")
		assert_near(steps.min(), 20.0 / 60 if predicts else 0.0, 0.001)
		assert_eq(world.get_owner_peer(runner.shots[0]), id_of(client))

	runner.ammo = 0
	own.get_node("Input").fire = true
	await ticks(2)
	var denied: Node = own.shots[-1]
	assert_true(denied.is_inside_tree())
	await seconds(1)
	assert_false(is_instance_valid(denied))


func test_the_owner_hears_once_of_each_change_that_it_predicts():
	await start(TYPICAL)
	var changes := record(own.get_node("TandemReplica").property_changed)
	for shot in 2:
		await seconds(0.5)
		own.get_node("Input").fire = true
	await seconds(1)
	assert_eq(changes, [["ammo", 5], ["ammo", 4]])


func test_the_owner_may_free_its_node_as_it_hears_of_a_predicted_change():
	await start(TYPICAL)
	var freed := own
	own.get_node("TandemReplica").property_changed.connect(func(_name, _old): freed.free())
	allow_error("was freed or unreferenced while a signal")
	await seconds(0.5)
	own.get_node("Input").fire = true
	await seconds(0.5)
	assert_false(is_instance_valid(own))


func test_a_new_owner_does_not_start_from_where_the_last_one_left_off():
	await start(TYPICAL)
	world.snapshot_rate = 10
	for x in [-4.0, 0.0, -4.0]:
		world.set_owner_peer(runner, 1)
		runner.position.x = x
		await seconds(1.03)
		world.set_owner_peer(runner, id_of(client))
		for i in 60:
			await frames(1)
			assert_near(own.position.x, x, 0.01)


func test_p5_a_frozen_client_is_back_in_step_within_a_second():
	await start({latency_ms = 150.0})
	run_about()
	link_of(client).stalled = true
	await seconds(5)
	link_of(client).stalled = false
	await seconds(1)
	var before := stats()
	await seconds(3)
	assert_eq(stats().corrections, before.corrections)
	assert_near(own.path[world.tick - 1][0], runner.path[world.tick - 1][0], 0.001)


func test_p7_a_rising_ping_settles_and_another_client_does_not_notice():
	await start({latency_ms = 20.0})
	var bad := await join({latency_ms = 20.0})
	world_of(bad).set_input(PackedByteArray([1, 2, 3]))
	run_about()
	var rates := []
	var before := stats()
	for latency_ms in [20.0, 300.0]:
		link_of(bad).latency_ms = latency_ms
		await seconds(2)
		var counts := [link_of(bad).bytes_sent, world.get_input_stats(id_of(bad)).applied]
		await seconds(5)
		rates.append(link_of(bad).bytes_sent - counts[0])
		assert_eq(world.get_input_stats(id_of(bad)).applied - counts[1], 300)
	assert_between(float(rates[1]) / rates[0], 0.9, 1.1)
	assert_eq(stats().corrections, before.corrections)


func test_plain_calls_predict_a_plain_node():
	client = await join(TYPICAL)
	runner = world.spawn(
		replicated(Counter.new(), {properties = ["total", "label"]}), id_of(client)
	)
	own = await arrival(client, runner)
	var replays := []
	var step := func(node, input, _delta):
		node.total += input[0] if input else 0
		replays.append(world_of(node).is_replaying())
	assert_eq([world.predict(runner, step), world_of(client).predict(own, step)], [OK, OK])
	await seconds(2)
	world_of(client).set_input(PackedByteArray([2]))
	await ticks(3)
	assert_eq([own.total, runner.total], [6, 0])
	runner.label = "changed"
	await seconds(1)
	assert_eq([world.get_input(id_of(client)), own.label], [PackedByteArray([2]), "changed"])
	assert_eq(stats().corrections, 0)

	replays.clear()
	runner.total += 1000
	world_of(client).set_input(PackedByteArray())
	await seconds(1)
	assert_eq([own.total, stats().corrections, stats().last_mismatch], [runner.total, 1, "total"])
	assert_has(replays, true)
	world_of(client).predict(own, Callable())
	runner.total = 5
	await agreement(own, runner, ^"total")
	assert_eq(stats(), {})


func test_prediction_follows_a_change_of_owner():
	await start(TYPICAL)
	var heir := await join(TYPICAL)
	add_course(heir)
	var inherited := await arrival(heir, runner)
	own.get_node("Input").move = Vector2.LEFT
	inherited.get_node("Input").move = Vector2.DOWN
	await seconds(0.5)
	world.set_owner_peer(runner, id_of(heir))
	await seconds(1.5)
	assert_eq(
		[own.get_node("Input").is_local(), inherited.get_node("Input").is_local()], [false, true]
	)
	assert_true(inherited.position.z > runner.position.z and runner.position.z > own.position.z)
	inherited.get_node("Input").move = Vector2.ZERO
	await agreement(own, inherited, ^"position")


func test_mistakes_are_named():
	["needs a function _tandem_tick", '"absent" is not predicted', "without a TandemReplica"].map(
		expect_error
	)
	world.spawn(
		replicated(Node3D.new(), {}, [build(TandemPredictor.new(), {properties = ["absent"]})])
	)
	server.add_child(build(Rocket.new(), {}, [TandemPredictor.new()]))
	await start(CLEAN)
	["works only inside _tandem_tick", "Cannot predict", "at most 256 bytes"].map(expect_error)
	own.get_node("TandemPredictor").emit_event("outside")
	assert_eq(world.predict(server, print), ERR_INVALID_PARAMETER)
	assert_eq(world.set_input("x".repeat(257).to_ascii_buffer()), ERR_INVALID_PARAMETER)
	assert_eq(world.set_input("x".repeat(256).to_ascii_buffer()), OK)


func test_a_control_is_corrected():
	client = await join(TYPICAL)
	var scene := replicated(
		build(Cursor.new(), {size = Vector2(8, 8)}), {}, [TandemPredictor.new()]
	)
	runner = world.spawn(scene, id_of(client))
	own = await arrival(client, runner)
	await seconds(2)
	var before := stats()
	runner.position.y = 50
	runner.scale = Vector2(2, -1)
	await seconds(2)
	assert_eq([own.position.y, own.scale, own.size], [50.0, Vector2(2, -1), Vector2(8, 8)])
	assert_eq(stats().corrections, before.corrections + 1)
	var lead: float = own.position.x - runner.position.x
	assert_between(lead, 1.0, 30.0)
	assert_near(own.rotation - runner.rotation, 0.1 * lead, 0.01)


func test_an_area_inside_a_predicted_object_can_be_freed():
	await start({latency_ms = 50.0})
	var shield := Area3D.new()
	own.add_child(shield)
	for x in [1.0, 2.0]:
		runner.position.x = x
		await seconds(1)
		assert_near(own.position.x, x, 0.001)
		if is_instance_valid(shield):
			shield.free()
			await ticks(3)
