extends PredictionTestCase
## The samples of the manual's pages on prediction, corrections and lag compensation.

const FIXED_FPS := 60
const CorrectionLog := preload("recipes/correction_log.gd")
const Launcher := preload("recipes/launcher.gd")
const Lift := preload("recipes/lift.gd")
const Paddle := preload("recipes/paddle.gd")
const Rifle := preload("recipes/rifle.gd")
const Rocket := preload("recipes/rocket.gd")
const Sword := preload("recipes/sword.gd")


func give(scene: PackedScene) -> void:
	client = await join(TYPICAL)
	runner = world.spawn(scene, id_of(client))
	own = await arrival(client, runner)
	await seconds(2)


func armed(root: Node, properties := []) -> PackedScene:
	var predictor := build(TandemPredictor.new(), {properties = properties})
	return replicated(
		root, {}, [predictor, build(Controls.new(), {name = "Input", events = ["fire"]})]
	)


func test_the_launcher_keeps_to_its_cooldown_and_its_ammo():
	var rocket := replicated(Rocket.new(), {}, [TandemPredictor.new()])
	await give(armed(build(Launcher.new(), {rocket = rocket}), ["ammo", "cooldown"]))
	var events := [record(own.predictor.event), record(runner.predictor.event)]
	var rockets := record(world.spawned)
	for i in 12:
		own.get_node("Input").fire = true
		await seconds(0.2)
	var expected := [["launched", [2]], ["launched", [1]], ["launched", [0]]]
	assert_eq(events, [expected, expected])
	assert_eq([rockets.size(), own.ammo, stats().corrections], [3, 0, 0])
	assert_true(copy_of(client, rockets[0][0]).position.z < rockets[0][0].position.z)


func test_the_paddle_is_predicted_by_plain_calls():
	await give(replicated(Paddle.new()))
	Input.action_press("right")
	await until(func(): return own.position.x > 0)
	assert_eq(runner.position.x, 0.0)
	Input.action_release("right")
	await agreement(own, runner, ^"position")
	assert_eq(stats().corrections, 0)


func test_landing_on_the_lift_and_leaving_it_needs_no_correction():
	client = add_branch("Client")
	for branch in [server, client]:
		branch.add_child(block(Lift.new(), 0, 3, 8, 0.5))
		branch.add_child(ground(0, -0.5, 60, 1))
	await join(TYPICAL, client)
	await seconds(1)
	runner = world.spawn(runner_scene(), id_of(client), at(0, 60))
	own = await arrival(client, runner)
	await seconds(1.5)
	var before := stats()
	assert_false(own.is_on_floor())
	await until(runner.is_on_floor)
	assert_near(runner.position.y, 4.25, 0.01)
	await seconds(1)
	own.get_node("Input").move = Vector2.RIGHT
	await until(func(): return runner.is_on_floor() and runner.position.y < 1.1)
	await seconds(0.5)
	assert_eq(stats().corrections, before.corrections, str(stats()))


func test_the_log_notices_a_correction():
	await start(TYPICAL)
	var logger := CorrectionLog.new()
	own.add_child(logger)
	var before: int = stats().corrections
	runner.ammo += 1
	await seconds(1)
	assert_eq([logger.seen, stats().last_mismatch], [before + 1, "ammo"])


func test_the_sword_strikes_what_has_since_moved_away():
	await give(armed(Sword.new()))
	var target := world.spawn(replicated(Node3D.new()), 1, Vector3(0, 0, -1.8))
	world.set_hitbox(target, 0.5)
	await seconds(1)
	own.get_node("Input").fire = true
	target.position.x = 5
	await seconds(1)
	assert_eq(runner.struck, [target])


func test_the_rifle_hits_what_has_since_moved_away():
	await give(armed(Rifle.new()))
	var target := world.spawn(replicated(Node3D.new()), 1, Vector3(0, 0, -10))
	world.set_hitbox(target, 0.5)
	await seconds(1)
	own.get_node("Input").fire = true
	target.position.x = 5
	await seconds(1)
	assert_eq(runner.hits, [target])
