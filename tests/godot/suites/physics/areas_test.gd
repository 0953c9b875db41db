extends GroupTestCase
## What a replay does to areas, to contacts and to the bodies that are not replayed.

const FIXED_FPS := 60
const JOLT := true
const LINK := {latency_ms = 150.0}


## Half as fast in the water, which it asks for in each tick.
class Wader:
	extends CharacterBody3D

	var ammo := 0
	var wet_ticks := 0

	func _tandem_tick(input, _delta: float) -> void:
		var is_wet: bool = get_node("../Level/Water").overlaps_body(self)
		wet_ticks += int(is_wet)
		velocity = Vector3(input.move.x * (3.0 if is_wet else 6.0), -1, 0)
		move_and_slide()


## The same, by an area of its own.
class FlatWader:
	extends CharacterBody2D

	var ammo := 0
	var wet_ticks := 0

	func _tandem_tick(input, _delta: float) -> void:
		var is_wet: bool = $Feet.has_overlapping_areas()
		wet_ticks += int(is_wet)
		velocity = Vector2(input.move.x * (150.0 if is_wet else 300.0), 50)
		move_and_slide()


## Is thrown up by the water, as by a jump pad.
class Bouncer:
	extends CharacterBody3D

	var ammo := 0

	func _tandem_tick(input, delta: float) -> void:
		velocity = Vector3(input.move.x * 6.0, velocity.y - 20.0 * delta, 0)
		if is_on_floor() and get_node("../Level/Water").overlaps_body(self):
			velocity.y = 20.0
			$TandemPredictor.emit_event("launched", [])
		move_and_slide()


func area(label: String, x: float, y: float, width: float) -> Node:
	var node := block(Area2D.new() if flat else Area3D.new(), x, y, width, 1)
	return build(node, {name = label, collision_mask = 0xFE, collision_layer = 4})


func water() -> Array:
	return [area("Water", 3, 1, 1)]


## Each turn crosses the water, while the server causes a replay in every fifth tick.
func cross(turns: int, property: String) -> int:
	var replays := 0
	for turn in turns:
		steer(own, 1 if turn % 2 == 0 else -1)
		for part in 18:
			runner.set(property, runner.get(property) + 1)
			replays += 1
			await ticks(5)
	steer(own, 0)
	await seconds(1)
	return replays


func play_beside_water(body: Node) -> void:
	await enter(LINK, water)
	var shape := collider(CapsuleShape2D.new(), CapsuleShape3D.new())
	build_shape(shape.shape)
	body.collision_layer = 2
	await play(driven(body, {}, [shape] + ([area("Feet", 0, 0, 1)] if flat else []), ["ammo"]))


func wade(has_crate := false) -> void:
	await play_beside_water(FlatWader.new() if flat else Wader.new())
	if has_crate:
		world.spawn(crate_scene(), 1, at(-2, 0.5))
		await seconds(1)
	var signals := [client, server].map(func(it): return watch(it.get_node("Level/Water")))
	var before := stats()
	var replays := await cross(2, "ammo")
	assert_between(runner.wet_ticks, 50, 130)
	assert_eq(stats().corrections - before.corrections, replays, str(stats()))
	assert_eq(signals[0], signals[1])
	assert_eq(signals[0].count("body_entered"), 2)


## The names of the signals that it emits from now on.
func watch(source: Node) -> Array:
	var heard := []
	for name in ["body_entered", "body_exited"]:
		source.connect(name, func(_body): heard.append(name))
	for name in ["body_shape_entered", "body_shape_exited"]:
		source.connect(name, func(_rid, _body, _theirs, _own): heard.append(name))
	return heard


func test_a_tick_finds_the_same_overlaps_in_a_replay():
	await wade()


func test_a_tick_finds_the_same_overlaps_in_a_replay_in_2d():
	flat = true
	await wade()


func test_a_tick_finds_the_same_overlaps_beside_a_predicted_body():
	await wade(true)


func test_a_tick_finds_the_same_overlaps_beside_a_predicted_body_in_2d():
	flat = true
	await wade(true)


func test_a_jump_pad_works_once_and_no_physics_is_stepped_without_a_rigid_body():
	await play_beside_water(Bouncer.new())
	var steps := []
	PhysicsServer3D.body_set_force_integration_callback(
		own.get_rid(), func(_state): steps.append(Engine.get_physics_frames())
	)
	var predictor: Node = own.get_node("TandemPredictor")
	var heard := [record(predictor.event), record(predictor.event_cancelled)]
	var paths := [track(own), track(runner)]
	steer(own, 1)
	for part in 25:
		runner.position.z += 0.02
		await ticks(3)
	assert_between(runner.position.y, 5, 12)
	assert_between(errors(paths[0], paths[1]).values().max(), 0.02, 0.12)
	assert_eq(heard, [[["launched", []]], []])
	assert_true(steps.size() > 50 and steps.all(func(it): return steps.count(it) == 1))
	PhysicsServer3D.body_set_force_integration_callback(own.get_rid(), Callable())


## Lets the ball roll into the water and a wall, under constant replays.
func roll() -> void:
	await enter(LINK, func(): return water() + [ground(7, 1, 1, 2)])
	await play(ball_scene(), 0, 0.5)
	var signals := []
	for ball in [own, runner]:
		build(ball, {collision_layer = 2, contact_monitor = true, max_contacts_reported = 8})
		var bodies := record(ball.body_entered)
		signals.append([watch(ball.get_parent().get_node("Level/Water")), bodies])
	var once := []
	client.get_node("Level/Water").body_exited.connect(once.append, CONNECT_ONE_SHOT)
	steer(own, 0.3)
	for part in 45:
		runner.jumps += 1
		await ticks(5)
	assert_true(metres(runner.position.x) > 5.5, "it reached the wall")
	assert_eq(signals[0][0], signals[1][0])
	assert_eq([signals[0][0].size(), once], [4, [own]])
	assert_true(signals[1][1].size() >= 2)
	assert_eq(signals[0][1].size(), signals[1][1].size())


func test_a_ball_enters_an_area_and_hits_a_wall_once():
	await roll()


func test_a_ball_enters_an_area_and_hits_a_wall_once_in_2d():
	flat = true
	await roll()


func debris(branch: Node, x: float, y: float) -> Node:
	var square := RectangleShape2D.new()
	square.size = Vector2.ONE * PIXELS
	var body := build(RigidBody2D.new() if flat else RigidBody3D.new(), {position = at(x, y)})
	branch.add_child(build(body, {}, [collider(square, BoxShape3D.new())]))
	return body


## The server, which replays nothing, has the same debris.
func leave_the_rest_alone() -> void:
	await enter(LINK)
	var resting := debris(client, -3, 0.5)
	await play(ball_scene(), 0, 0.5)
	await until(func(): return resting.sleeping)
	var rest = resting.transform
	var woken := record(resting.sleeping_state_changed)
	var falling := [debris(client, 4, 8), debris(client, 200, 8), debris(server, 200, 8)]
	var heights := [[], [], []]
	var before := stats()
	for tick in 60:
		runner.jumps += int(tick % 5 == 0)
		await ticks(1)
		for index in 3:
			# The client's physics sits out a step in which its clock has no tick.
			if falling[index].position.y not in heights[index]:
				heights[index].append(falling[index].position.y)
	assert_true(stats().replayed_ticks - before.replayed_ticks > 80)
	for own_heights in heights.slice(0, 2):
		assert_between(own_heights.size(), 57, 60)
		assert_near(own_heights[55], heights[2][55], at(0.001, 0).x)
	assert_eq([resting.transform, woken], [rest, []])


func test_bodies_outside_the_group_do_not_move_in_a_replay():
	await leave_the_rest_alone()


func test_bodies_outside_the_group_do_not_move_in_a_replay_in_2d():
	flat = true
	await leave_the_rest_alone()


## A falling body without a node.
func make_loose(space: RID) -> RID:
	var physics: Object = PhysicsServer2D if flat else PhysicsServer3D
	var shape: RID = physics.circle_shape_create() if flat else physics.sphere_shape_create()
	var body: RID = physics.body_create()
	physics.shape_set_data(shape, 0.5)
	physics.body_add_shape(body, shape)
	physics.body_set_collision_mask(body, 0)
	physics.body_set_collision_layer(body, 0)
	physics.body_set_space(body, space)
	after(func(): [body, shape].map(physics.free_rid))
	return body


func leave_loose_bodies_alone() -> void:
	await enter(LINK)
	await play(ball_scene(), 0, 0.5)
	var physics: Object = PhysicsServer2D if flat else PhysicsServer3D
	var spaces := [runner, own].map(func(it): return physics.body_get_space(it.get_rid()))
	spaces.append(physics.space_create())
	after(physics.free_rid.bind(spaces[2]))
	physics.space_set_active(spaces[2], true)
	for setting in [
		physics.AREA_PARAM_GRAVITY,
		physics.AREA_PARAM_GRAVITY_VECTOR,
		physics.AREA_PARAM_LINEAR_DAMP
	]:
		physics.area_set_param(spaces[2], setting, physics.area_get_param(spaces[0], setting))
	var bodies := spaces.map(make_loose)
	var bone := build(PhysicalBone3D.new(), {collision_layer = 0, collision_mask = 0})
	client.add_child(
		build(bone, {}, [build(CollisionShape3D.new(), {shape = SphereShape3D.new()})])
	)
	PhysicsServer3D.body_set_mode(bone.get_rid(), PhysicsServer3D.BODY_MODE_RIGID)
	var before := stats()
	for tick in 60:
		runner.jumps += int(tick % 5 == 0)
		await ticks(1)
	assert_true(stats().replayed_ticks - before.replayed_ticks > 80)
	var depths := bodies.map(func(it): return metres(absf(physics.body_get_state(it, 0).origin.y)))
	assert_between(depths[1] / depths[0], 0.9, 1.001, "in the client's own space")
	assert_near(depths[2], depths[0], 0.001, "in a space that a script has made")
	if not flat:
		var depth: float = -physics.body_get_state(bone.get_rid(), 0).origin.y
		assert_between(depth / depths[0], 0.9, 1.001, "a bone")


func test_bodies_without_a_node_do_not_move_in_a_replay():
	await leave_loose_bodies_alone()


func test_bodies_without_a_node_do_not_move_in_a_replay_in_2d():
	flat = true
	await leave_loose_bodies_alone()


## The player's tick pulls a predicted crate and one of each peer's own, under constant replays.
func pull() -> void:
	await enter(LINK)
	var weightless := {gravity_scale = 0.0, can_sleep = false}
	var crate := world.spawn(crate_scene(NEARBY, weightless), 1, at(-3, 4))
	await play(pusher_scene())
	var pulled := {own: [copy_of(client, crate)], runner: [crate]}
	for node in pulled:
		pulled[node].append(build(debris(node.get_parent(), -3, 6), weightless))
		node.trigger = func():
			for body in pulled[node]:
				body.apply_central_force(at(2, 0))
	own.get_node("Input").pilot = func(input): input.fire = true
	var before := stats()
	for part in 15:
		runner.position.x += at(0.05, 0).x
		await ticks(6)
	own.get_node("Input").pilot = Callable()
	await ticks(2)
	var speeds: Array = pulled[own].map(func(it): return metres(it.linear_velocity.x))
	await seconds(0.15)
	assert_true(stats().replayed_ticks - before.replayed_ticks > 100)
	for speed in speeds:
		assert_near(speed, metres(crate.linear_velocity.x), 0.1)
	assert_between(speeds[0], 2.5, 3.0)


func test_a_replay_does_not_add_to_a_force():
	await pull()


func test_a_replay_does_not_add_to_a_force_in_2d():
	flat = true
	await pull()
