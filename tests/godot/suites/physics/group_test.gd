extends GroupTestCase
## Rigid bodies, vehicles and what is near them are predicted together.

const FIXED_FPS := 60
const JOLT := true
const ENGINE_SETTING := "physics/3d/physics_engine"


func roll_about() -> void:
	await enter(TYPICAL)
	await play(ball_scene(), 0, 0.5)
	var before := stats()
	var paths := [track(own), track(runner)]
	var first := world_of(client).tick + 1
	steer(own, 1)
	await ticks(4)
	assert_true(paths[0][first + 1].x > paths[0][first].x, "it moves in the tick of the input")
	for turn in 8:
		steer(own, -1 if turn % 4 < 2 else 1)
		own.get_node("Input").jump = turn % 3 == 0
		await seconds(0.7)
	assert_eq([own.jumps, runner.jumps], [3, 3])
	assert_between(stats().corrections - before.corrections, 0, by_mode(0, 20), str(stats()))
	assert_between(errors(paths[0], paths[1]).values().max(), 0, by_mode(0.01, 0.1))


func test_a_ball_answers_at_once_and_needs_no_correction():
	await roll_about()


func test_a_ball_answers_at_once_and_needs_no_correction_in_2d():
	flat = true
	await roll_about()


func test_a_car_needs_no_correction_over_a_ramp():
	await enter(TYPICAL, func(): return [ground(20, 0, 10, 1, 0.15)])
	await play(car_scene())
	var before := stats()
	var paths := [track(own), track(runner)]
	for turn in 12:
		steer(own, 1, [0.0, 0.1, -0.1, 0.0][turn % 4])
		await seconds(0.6)
	assert_true(runner.linear_velocity.length() > 19.5, "its script limits its speed")
	assert_true(paths[1].values().any(func(place): return place.y > 1.5), "it took the ramp")
	assert_between(stats().corrections - before.corrections, 0, by_mode(0, 20), str(stats()))
	assert_between(errors(paths[0], paths[1]).values().max(), 0, by_mode(0.01, 0.1))


func test_a_replay_follows_the_servers_path():
	await enter({latency_ms = 150.0})
	await play(ball_scene(), 0, 0.5)
	var before := stats()
	var paths := [track(own), track(runner)]
	steer(own, 0.5)
	for change in 10:
		runner.secret += 1
		await seconds(0.4)
	assert_eq(own.secret, 10)
	assert_between(stats().corrections - before.corrections, 10, by_mode(10, 300), str(stats()))
	assert_between(errors(paths[0], paths[1]).values().max(), 0, by_mode(0.01, 0.5))


func test_a_change_of_delay_costs_a_body_no_correction():
	await enter({latency_ms = 200.0})
	await play(ball_scene(), 0, 0.5)
	var before := stats()
	var lead := world_of(client).tick - world.tick
	var leads := []
	steer(own, 0.2)
	for latency in [100.0, 100.0, 115.0, 130.0, 145.0, 160.0]:
		link_of(client).latency_ms = latency
		await seconds(3 if latency == 100.0 else 0.5)
		leads.append(world_of(client).tick - world.tick)
	assert_true(leads.min() < lead and leads[-1] > leads.min(), "ticks were left out and doubled")
	assert_between(stats().corrections - before.corrections, 0, by_mode(0, 60), str(stats()))


func take_an_impulse(scene: PackedScene) -> void:
	await enter({latency_ms = 150.0})
	await play(scene)
	var paths := [track(own), track(runner)]
	var shown := film(own)
	var tick := world.tick
	runner.apply_central_impulse(at(4, 0) * runner.mass)
	await seconds(3)
	var found := errors(paths[0], paths[1])
	var wrong := found.keys().filter(func(it): return found[it] > 0.05)
	assert_between(wrong.max() - tick, 8, by_mode(15, 100))
	assert_between(longest_move(shown), 0.02, 0.25, "it glides to the new place")


func test_a_car_soon_follows_an_impulse_that_only_the_server_knew_of():
	await take_an_impulse(car_scene())


func test_a_ball_soon_follows_an_impulse_that_only_the_server_knew_of_in_2d():
	flat = true
	await take_an_impulse(ball_scene())


func push_a_crate() -> void:
	await enter(TYPICAL)
	var crate := world.spawn(crate_scene(), 1, at(2, 0.5))
	await play(pusher_scene())
	var copy := copy_of(client, crate)
	assert_true(is_predicted(copy))
	var before := stats()
	var paths := [track(copy), track(crate)]
	steer(own, 1)
	await seconds(6)
	assert_true(metres(crate.position.x) > 4, str(crate.position))
	# In Godot Physics, a crate that is 0.1 mm off puts the character several millimetres off.
	var is_jolt: bool = not flat and ProjectSettings.get_setting(ENGINE_SETTING) == "Jolt Physics"
	var corrections: int = stats().corrections - before.corrections
	assert_between(corrections, 0, by_mode(3 if is_jolt else 20, 100), str(stats()))
	assert_between(
		errors(paths[0], paths[1]).values().max(), 0, by_mode(0.05 if is_jolt else 1.0, 1)
	)


func test_a_character_pushes_a_crate():
	await push_a_crate()


func test_a_character_pushes_a_crate_in_2d():
	flat = true
	await push_a_crate()


## The engine carries a character along with a body that it walks into, here across its own way.
func lean_on_a_crate() -> void:
	await enter({latency_ms = 150.0})
	var gliding := {
		gravity_scale = 0.0, linear_damp_mode = 1, lock_rotation = true, can_sleep = false
	}
	var crate := world.spawn(crate_scene(NEARBY, gliding), 1, at(1.2, 1))
	var ball := await give(client, ball_scene(), -3, 0.5)
	await play(pusher_scene())
	steer(own, 1)
	await until(func(): return metres(crate.position.x) > 2)
	crate.linear_velocity += at(0, 0.4) if flat else Vector3(0, 0, 0.4)
	await seconds(0.4)
	var before := stats()
	for change in 12:
		ball[0].secret += 1
		await ticks(3)
	assert_true(stats().replayed_ticks - before.replayed_ticks > 80)
	assert_eq(stats().corrections, before.corrections, str(stats()))


func test_a_replay_keeps_a_character_leaning_on_a_crate():
	await lean_on_a_crate()


func test_a_replay_keeps_a_character_leaning_on_a_crate_in_2d():
	flat = true
	await lean_on_a_crate()


func follow_a_friend() -> void:
	await enter(TYPICAL)
	var scene := pusher_scene(NEARBY)
	var friend := await give(await enter(TYPICAL), scene, 1.5, 1)
	await play(scene)
	steer(friend[1], 0.6)
	steer(own, 1)
	await seconds(1.5)
	var before := stats()
	var paths := [track(copy_of(client, friend[0])), track(friend[0])]
	await seconds(5)
	assert_between(metres(friend[0].position.x - runner.position.x), 0.9, 1.15, "on its heels")
	assert_between(stats().corrections - before.corrections, 0, 2, str(stats()))
	assert_between(errors(paths[0], paths[1]).values().max(), 0, 0.02)


func test_a_friend_is_run_on_their_own_input():
	await follow_a_friend()


func test_a_friend_is_run_on_their_own_input_in_2d():
	flat = true
	await follow_a_friend()


func pass_by() -> void:
	await enter(TYPICAL)
	await play(pusher_scene())
	assert_eq(world.prediction_radius, 600.0 if flat else 10.0)
	var weightless := {gravity_scale = 0.0, linear_damp_mode = 1, angular_damp_mode = 1}
	var crate := world.spawn(crate_scene(NEARBY, weightless), 1, at(-25, 4))
	crate.linear_velocity = at(10, 0)
	crate.angular_velocity = 2.0 if flat else Vector3(0, 0, 2)
	var copy := await arrival(client, crate)
	await seconds(0.5)
	var shown := film(copy)
	assert_false(is_predicted(copy))
	await until(func(): return is_predicted(copy))
	await seconds(1)
	assert_true(copy.position.x > crate.position.x, "it is ahead of the server")
	await until(func(): return not is_predicted(copy))
	await seconds(1)
	assert_true(copy.position.x < crate.position.x, "it is behind the server")
	assert_eq(copy.get_node("Look").position, at(0, 0))
	assert_eq(world_of(client).get_prediction_stats(copy), {})
	var speeds := []
	var turns := []
	for index in range(1, shown.size()):
		speeds.append(metres(shown[index].origin.x - shown[index - 1].origin.x) * 60)
		var turn = shown[index - 1].affine_inverse() * shown[index]
		turns.append(60 * (turn.get_rotation() if flat else turn.basis.get_euler().z))
	assert_true(speeds.min() > -0.01 and speeds.max() < 27, str([speeds.min(), speeds.max()]))
	assert_true(turns.min() > -0.01 and turns.max() < 5.5, str([turns.min(), turns.max()]))


func test_a_body_enters_and_leaves_without_a_jump():
	await pass_by()


func test_a_body_enters_and_leaves_without_a_jump_in_2d():
	flat = true
	await pass_by()


func test_a_passenger_keeps_its_place_on_another_players_car():
	await enter(TYPICAL)
	var car := await give(await enter(TYPICAL), car_scene(NEARBY), 0, 0.7)
	var light := pusher_scene()
	await seconds(1)
	await play(light, 0, 2.1)
	steer(car[1], 0.6)
	await until(func(): return car[0].linear_velocity.x > 19, 30)
	var copy := copy_of(client, car[0])
	var worst := 0.0
	for tick in 90:
		await ticks(1)
		var place: Vector3 = copy.to_local(own.position)
		worst = maxf(worst, place.distance_to(car[0].to_local(runner.position)))
	assert_between(car[0].to_local(runner.position).length(), 1, 2.5, "it is still on the car")
	assert_between(worst, 0, by_mode(0.05, 0.5))
