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


func wade() -> void:
	await enter(LINK, water)
	var shape := collider(CapsuleShape2D.new(), CapsuleShape3D.new())
	build_shape(shape.shape)
	var body := build(FlatWader.new() if flat else Wader.new(), {collision_layer = 2})
	await play(driven(body, {}, [shape] + ([area("Feet", 0, 0, 1)] if flat else []), ["ammo"]))
	var signals := [client, server].map(func(it): return watch(it.get_node("Level/Water")))
	var before := stats()
	var replays := await cross(2, "ammo")
	assert_between(runner.wet_ticks, 50, 130)
	if world.get_physics_mode() == TandemWorld.PHYSICS_REPLAY:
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
	if world.get_physics_mode() == TandemWorld.PHYSICS_REPLAY:
		assert_between(signals[0][1].size(), 2, signals[1][1].size() + 1)


func test_a_ball_enters_an_area_and_hits_a_wall_once():
	await roll()


func test_a_ball_enters_an_area_and_hits_a_wall_once_in_2d():
	flat = true
	await roll()


func test_a_ball_enters_an_area_once_when_it_is_forecast():
	ProjectSettings.set_setting(REPLAY_SETTING, false)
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
