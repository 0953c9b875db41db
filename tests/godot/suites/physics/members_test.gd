extends GroupTestCase
## What happens to the members of a group besides moving.

const FIXED_FPS := 60


func shoot_at_a_neighbour() -> void:
	await enter(TYPICAL)
	var hitbox: Node = TandemHitbox2D.new() if flat else TandemHitbox3D.new()
	hitbox.radius = 0.05 * (PIXELS if flat else 1.0)
	var friend := await give(await enter(TYPICAL), pusher_scene(NEARBY, [hitbox]), 5, 1)
	await play(pusher_scene())
	var drawn := copy_of(client, friend[0]).get_node("Look")
	var aims := []
	var hits := []
	var distances := []
	runner.trigger = func():
		var aim = aims.pop_front()
		var from = aim + at(0, 5)
		var cast: Callable = world.raycast_past_2d if flat else world.raycast_past
		hits.append(not cast.call(from, at(0, -1).normalized(), 999.0, id_of(client)).is_empty())
		distances.append(metres(aim.distance_to(friend[0].position)))
	own.get_node("Input").pilot = func(input):
		if Engine.get_process_frames() % 6 == 0:
			input.fire = true
			aims.append(drawn.global_position)
	for turn in 8:
		steer(friend[1], 1 if turn % 2 else -1)
		await seconds(0.4)
	assert_true(hits.size() > 25 and not false in hits, str(hits))
	assert_true(distances.max() > 0.5, "the guess was often wrong")


func test_a_shot_hits_a_neighbour_where_the_shooter_predicted_it():
	await shoot_at_a_neighbour()


func test_a_shot_hits_a_neighbour_where_the_shooter_predicted_it_in_2d():
	flat = true
	await shoot_at_a_neighbour()


func turn_on_the_server() -> void:
	await enter({latency_ms = 100.0})
	var crate := world.spawn(crate_scene(NEARBY, {gravity_scale = 0.0}), 1, at(3, 4))
	await play(pusher_scene())
	var copy := copy_of(client, crate)
	var shown := film(copy)
	crate.rotation = 0.6 if flat else Vector3(0, 0, 0.6)
	await seconds(by_mode(0.5, 1.5))
	var angles := shown.map(func(it): return it.get_rotation() if flat else it.basis.get_euler().z)
	assert_near(angles[-1], 0.6, 0.003)
	for index in range(1, angles.size()):
		assert_between(angles[index] - angles[index - 1], -0.001, 0.11)


func test_a_corrected_rotation_glides():
	await turn_on_the_server()


func test_a_corrected_rotation_glides_in_2d():
	flat = true
	await turn_on_the_server()


func test_a_camera_that_a_script_turns_keeps_its_own_rotation():
	await enter(CLEAN)
	await play(pusher_scene())
	var camera: Node3D = own.get_node("Look")
	own.get_node("Input").pilot = func(input):
		input.yaw += 0.05
		camera.rotate_x(0.01)
	await frames(100)
	own.get_node("Input").pilot = Callable()
	await frames(5)
	assert_near(camera.rotation.x, 1.0, 0.015)
	assert_between(Vector2(camera.rotation.y, camera.rotation.z).length(), 0, 0.002)


func test_a_teleport_is_not_smoothed():
	await enter(TYPICAL)
	await play(ball_scene(), 0, 0.5)
	var shown := film(own)
	runner.position.x = 2.0
	runner.get_node("TandemReplica").teleport()
	await seconds(0.5)
	assert_near(longest_move(shown), 2.0, 0.01)


func test_a_neighbours_events_come_once_and_its_secrets_not_at_all():
	await enter(TYPICAL)
	var scene := ball_scene(NEARBY.merged({owner_only_properties = ["secret"]}))
	var friend := await give(await enter(TYPICAL), scene, 3, 0.5)
	friend[0].secret = 7
	await play(pusher_scene())
	var copy := copy_of(client, friend[0])
	var events := record(copy.get_node("TandemPredictor").event)
	var cancelled := record(copy.get_node("TandemPredictor").event_cancelled)
	friend[1].get_node("Input").jump = true
	await seconds(1.5)
	assert_true(is_predicted(copy))
	assert_eq([events, cancelled], [[["jumped", [1]]], []])
	assert_eq([copy.jumps, copy.secret, friend[1].secret], [1, 0, 7])


func test_a_car_changes_hands_without_a_jump():
	await enter(TYPICAL)
	var car := world.spawn(car_scene(NEARBY), 1, at(0, 1))
	await play(pusher_scene(), -4, 1)
	var copy := copy_of(client, car)
	car.linear_velocity = at(2, 0)
	await seconds(by_mode(0.5, 1.5))
	var shown := film(copy)
	world.set_owner_peer(car, id_of(client))
	await seconds(0.6)
	assert_between(longest_move(shown), 0.01, 0.08)
	steer(copy, 1)
	await until(func(): return copy.linear_velocity.x > 3)
	assert_true(car.linear_velocity.x < 3, "the new owner is ahead")


func test_the_servers_settings_count_at_any_time():
	await enter(CLEAN)
	var crate := world.spawn(crate_scene({}), 1, at(5, 0.5))
	await play(pusher_scene())
	var copy := copy_of(client, crate)
	assert_false(is_predicted(copy))
	crate.get_node("TandemReplica").prediction = TandemReplica.PREDICT_NEARBY
	await until(func(): return is_predicted(copy))
	world.prediction_radius = 4.0
	await until(func(): return not is_predicted(copy))
	expect_error("prediction_radius cannot be -1")
	world.prediction_radius = -1.0
	expect_error("prediction cannot be 2")
	crate.get_node("TandemReplica").prediction = 2
	assert_eq(world.prediction_radius, 4.0)
	steer(own, -1)
	await until(func(): return runner.position.x < -2)
	assert_eq(stats().corrections, 0, "its own character goes on alone")


func test_a_body_that_the_server_freezes_stays_in_the_air():
	await enter(TYPICAL)
	var crate := world.spawn(crate_scene(NEARBY, {freeze = true}), 1, at(3, 3))
	await play(pusher_scene())
	var copy := copy_of(client, crate)
	assert_near(copy.position, at(3, 3), 0.001)
	assert_eq(world_of(client).get_prediction_stats(copy).corrections, 0)
	crate.freeze = false
	await until(func(): return copy.position.y < 0.6)


func test_a_thrown_body_flies_on_without_a_hitch():
	await enter(TYPICAL)
	await play(pusher_scene())
	var scene := ball_scene()
	var thrown := []
	for thrower in [own, runner]:
		thrower.trigger = func():
			var ball = thrower.get_node("TandemPredictor").spawn(scene, at(2, 2))
			if ball and not world_of(thrower).is_replaying():
				ball.linear_velocity = at(8, 6)
				thrown.append(ball)
	own.get_node("Input").fire = true
	await until(func(): return not thrown.is_empty())
	var shown := film(thrown[0])
	await seconds(0.9)
	assert_eq(copy_of(client, thrown[1]), thrown[0])
	assert_between(longest_move(shown), 0.1, 0.2)
	assert_eq(world_of(client).get_prediction_stats(thrown[0]).corrections, 0)


func test_members_can_go_at_any_moment():
	await enter(TYPICAL)
	var crates := [2, 4, 6].map(func(x): return world.spawn(crate_scene(), 1, at(x, 0.5)))
	await play(pusher_scene())
	var copies := crates.map(func(crate): return copy_of(client, crate))
	crates[0].queue_free()
	await until(func(): return not is_instance_valid(copies[0]))
	own.trigger = func():
		if world_of(client).is_replaying() and is_instance_valid(copies[1]):
			copies[1].free()
	own.get_node("Input").pilot = func(input): input.fire = true
	await seconds(0.5)
	runner.position.x -= 1
	await until(func(): return not is_instance_valid(copies[1]))
	own.trigger = func():
		if world_of(client).is_replaying():
			client.multiplayer.multiplayer_peer = null
	runner.position.x -= 1
	await until(func(): return not is_instance_valid(copies[2]))
	assert_true(PhysicsServer3D.space_is_active(client.get_viewport().find_world_3d().space))
