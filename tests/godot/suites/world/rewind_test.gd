extends WorldTestCase
## Rays hit what the shooter saw.

const FIXED_FPS := 144
const JOLT := true


class Trigger:
	extends TandemInput

	@export var fire := false
	@export var aim := Vector3.ZERO

	var pilot: Callable

	func _gather() -> void:
		if pilot:
			pilot.call(self)


class Shooter:
	extends Node3D

	var on_shot: Callable

	func _tandem_tick(input: Trigger, _delta: float) -> void:
		if input.fire and on_shot:
			on_shot.call(input.aim)


var client: Node
var shooter: Node
var trigger: Trigger


func arm(link: Dictionary) -> void:
	client = await join(link)
	var parts := [
		TandemPredictor.new(),
		build(Trigger.new(), {name = "Trigger", events = ["fire"]}),
		build(TandemRayCast3D.new(), {name = "Ray", max_rewind_ms = 900}),
		TandemHitbox3D.new(),
	]
	shooter = world.spawn(replicated(Shooter.new(), {}, parts), id_of(client), Vector3(0, 0, 20))
	trigger = (await arrival(client, shooter)).get_node("Trigger")
	await seconds(2)


func strafe(target: Node) -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 2
	var state := {direction = 1.0}
	world.ticked.connect(
		func(_tick):
			if random.randf() < 0.04:
				state.direction *= -1
			target.position.x += state.direction * (8.0 if target is Node3D else 400.0) / 60
			target.call("rotate_y" if target is Node3D else "rotate", state.direction * 0.05)
	)


## Fires at where the client draws [param mark], and returns what [param judge] says of each shot.
func volley(mark: Node, count: int, judge: Callable) -> Array:
	var verdicts := []
	shooter.on_shot = func(aim): verdicts.append(judge.call(aim))
	for i in count:
		trigger.pilot = func(input):
			var place = mark.global_position
			build(
				input,
				{fire = true, aim = place if place is Vector3 else Vector3(place.x, place.y, 0)}
			)
			input.pilot = Callable()
		await frames(7)
	await until(func(): return verdicts.size() == count)
	return verdicts


func shoot_at(point: Vector3, peer := 2) -> Dictionary:
	return world.raycast_past(point + Vector3(0, 0, 9), Vector3.FORWARD, 100, peer, [shooter], 900)


func hit_a_strafing_sphere(link: Dictionary) -> void:
	await arm(link)
	var ball := build(
		TandemHitbox3D.new(), {name = "Ball", radius = 0.05, position = Vector3.RIGHT}
	)
	var target := world.spawn(replicated(Node3D.new(), {}, [ball]))
	strafe(target)
	var mark: Node = (await arrival(client, target)).get_node("Ball")
	await seconds(2)
	var shots := await volley(
		mark,
		500,
		func(aim):
			var rewound := world.get_rewound_hitboxes(2, 900).filter(
				func(it): return it.collider == target
			)
			return {
				centre = shoot_at(aim).get("collider") == target,
				beside = not shoot_at(aim + Vector3(0.08, 0, 0)).is_empty(),
				present = not shoot_at(aim, 0).is_empty(),
				error = rewound[0].transform.origin.distance_to(aim),
			}
	)
	var count := func(key): return shots.filter(func(shot): return shot[key]).size()
	assert_eq([count.call("centre"), count.call("beside")], [500, 0])
	assert_between(count.call("present"), 0, 100)
	assert_between(shots.map(func(shot): return shot.error).max(), 0.0, 0.005)


func test_shots_hit_the_drawn_centre_and_miss_beside_it():
	await hit_a_strafing_sphere(TYPICAL)


func test_shots_hit_over_a_harsh_link():
	await hit_a_strafing_sphere(HARSH)


func test_shots_hit_with_few_snapshots_under_a_limit():
	world.snapshot_rate = 20
	world.bandwidth_limit = 1200
	await hit_a_strafing_sphere(TYPICAL)


func test_a_hitbox_on_an_animated_bone():
	await arm(TYPICAL)
	var skeleton := build(Skeleton3D.new(), {name = "Skeleton"})
	skeleton.add_bone("arm")
	var hand := build(TandemHitbox3D.new(), {name = "Hand", radius = 0.05, position = Vector3.UP})
	build(skeleton, {}, [build(BoneAttachment3D.new(), {name = "Arm", bone_name = "arm"}, [hand])])
	var pose := ["Skeleton:bones/0/rotation"]
	var settings := {properties = pose, interpolated_properties = pose}
	var target := world.spawn(replicated(Node3D.new(), settings, [skeleton]))
	var swing := func(tick): return Quaternion(Vector3.BACK, sin(tick * 0.05) * 1.5)
	world.ticked.connect(
		func(tick): target.get_node("Skeleton").set_bone_pose_rotation(0, swing.call(tick))
	)
	strafe(target)
	var mark: Node = (await arrival(client, target)).get_node("Skeleton/Arm/Hand")
	await seconds(2)
	var hits := await volley(mark, 300, func(aim): return shoot_at(aim).get("hitbox"))
	assert_between(hits.count(target.get_node("Skeleton/Arm/Hand")), 297, 300)


func test_the_ray_node_uses_its_owners_view_and_leaves_the_shooter_out():
	await arm(TYPICAL)
	var target := world.spawn(replicated(Node3D.new()))
	assert_eq(world.set_hitbox(target, 0.1, 0.5), OK)
	strafe(target)
	var mark := await arrival(client, target)
	await seconds(1)
	var ray: TandemRayCast3D = shooter.get_node("Ray")
	var judge := func(aim):
		ray.look_at(aim + Vector3(0, 0.55, 0))
		var before: Transform3D = target.transform
		return ray.cast().get("collider") == target and target.transform == before
	assert_eq((await volley(mark, 100, judge)).count(true), 100)


func test_rewinding_in_2d():
	await arm(TYPICAL)
	var plate := build(TandemHitbox2D.new(), {name = "Plate", shape = 2, size = Vector2(4, 4)})
	var target := world.spawn(
		replicated(Node2D.new(), {}, [build(plate, {position = Vector2(30, 0)})])
	)
	strafe(target)
	var mark: Node = (await arrival(client, target)).get_node("Plate")
	await seconds(1)
	var judge := func(aim):
		var hit := world.raycast_past_2d(Vector2(aim.x, aim.y - 50), Vector2.DOWN, 100, 2)
		return hit.get("collider") == target and absf(hit.distance - 47.6) < 0.5
	assert_eq((await volley(mark, 200, judge)).count(true), 200)


func test_a_shape_touches_what_the_attacker_saw_in_3d_and_2d():
	await arm(TYPICAL)
	var ball := build(TandemHitbox3D.new(), {name = "Mark", radius = 0.05})
	var disc := build(TandemHitbox2D.new(), {name = "Mark", radius = 2.5})
	for row in [
		[Node3D.new(), ball, SphereShape3D.new()], [Node2D.new(), disc, CircleShape2D.new()]
	]:
		var shape: Resource = row[2]
		shape.radius = row[1].radius
		var target := world.spawn(replicated(row[0], {}, [row[1]]))
		strafe(target)
		var mark: Node = (await arrival(client, target)).get_node("Mark")
		await seconds(1)
		var count := func(aim, gap, peer):
			var x: float = aim.x + gap * shape.radius
			var at = Transform2D(0, Vector2(x, aim.y))
			if shape is Shape3D:
				at = Transform3D(Basis(), Vector3(x, aim.y, aim.z))
			return world.overlap_past(shape, at, peer, [], 900).size()
		var judge := func(aim):
			return [count.call(aim, 1.8, 2), count.call(aim, 2.2, 2), count.call(aim, 0, 0)]
		var verdicts := await volley(mark, 40, judge)
		assert_eq(verdicts.filter(func(it): return it.slice(0, 2) != [1, 0]), [])
		assert_between(verdicts.filter(func(it): return it[2]).size(), 0, 15)


func test_an_overlap_lists_the_nearest_first_and_heeds_layers_and_ignored_nodes():
	var crate := replicated(
		Node3D.new(), {}, [build(TandemHitbox3D.new(), {name = "Box", shape = 2})]
	)
	var crates := [3, 1, 5].map(func(x): return world.spawn(crate, 1, Vector3(x, 0, 0)))
	crates[0].get_node("Box").collision_layer = 2
	var staff := CapsuleShape3D.new()
	staff.height = 8.9
	var lying := Transform3D(Basis(Vector3.BACK, PI / 2))
	var touched := func(shape, at, ignore := [], mask := 3):
		return world.overlap_past(shape, at, 0, ignore, 400, mask).map(func(it): return it.collider)
	assert_eq(touched.call(staff, lying), [crates[1], crates[0]])
	assert_eq(touched.call(staff, lying, [crates[1]]), [crates[0]])
	assert_eq(touched.call(staff, lying, [], 1), [crates[1]])
	assert_eq(touched.call(BoxShape3D.new(), Transform3D(Basis(), Vector3(1, 1.01, 0))), [])
	var hit := {
		"collider": crates[1],
		"hitbox": crates[1].get_node("Box"),
		"position": Vector3.RIGHT,
		"distance": 1.0,
	}
	assert_eq(world.overlap_past(BoxShape3D.new(), Transform3D().scaled(Vector3(2, 1, 1))), [hit])
	expect_error("overlap_past() takes")
	for row in [[null, lying], [CylinderShape3D.new(), lying], [staff, Transform2D()]]:
		assert_eq(touched.callv(row), [])
	assert_eq(error_count("overlap_past() takes"), 3)


func test_a_trace_tells_where_the_level_stops_it():
	var shape := build(CollisionShape3D.new(), {shape = BoxShape3D.new()})
	var wall := build(StaticBody3D.new(), {position = Vector3(0, 0, -3)}, [shape])
	var edge := build(CollisionShape2D.new(), {shape = RectangleShape2D.new()})
	var ray := build(TandemRayCast3D.new(), {hit_level = true})
	build(server, {}, [wall, ray, build(StaticBody2D.new(), {position = Vector2(50, 0)}, [edge])])
	var target := world.spawn(
		replicated(Node3D.new(), {}, [TandemHitbox3D.new()]), 1, Vector3.UP * 9
	)
	await ticks(2)
	for z in [9, -9]:
		target.position = Vector3(0, 0, z)
		for hit in [world.trace_past(Vector3.ZERO, Vector3.FORWARD), ray.cast()]:
			assert_eq([hit.collider, hit.hitbox], [wall, null])
			assert_near(hit.position, Vector3(0, 0, -2.5), 0.001)
			assert_near(hit.normal, Vector3.BACK, 0.001)
		assert_eq(world.raycast_past(Vector3.ZERO, Vector3.FORWARD), {})
	assert_eq(world.trace_past(Vector3.ZERO, Vector3.FORWARD, 100, 0, [wall]).collider, target)
	assert_eq(world.trace_past(Vector3.ZERO, Vector3.UP), {})
	assert_near(world.trace_past(Vector2.ZERO, Vector2.RIGHT).distance, 40.0, 0.001)


func test_nothing_is_hit_along_a_teleport():
	await arm(TYPICAL)
	var target := world.spawn(replicated(Node3D.new(), {}, [TandemHitbox3D.new()]))
	await seconds(1)
	target.position.x = 10
	target.get_node("TandemReplica").teleport()
	for i in 40:
		var hit_at := range(11).filter(func(x): return not shoot_at(Vector3(x, 0, 0)).is_empty())
		assert_eq(hit_at, [10])
		await ticks(1)


func test_an_old_view_is_brought_forward_to_the_limit():
	await arm(HARSH)
	var target := world.spawn(replicated(Thing.new(), {}, [TandemHitbox3D.new()]))
	target.step = Vector3(0.1, 0, 0)
	await seconds(2)
	var rewound: Array = world.get_rewound_hitboxes(2, 100).filter(
		func(it): return it.collider == target
	)
	assert_near(target.position.x - rewound[0].transform.origin.x, 0.5, 0.11)


func test_results_layers_walls_and_ignored_nodes():
	var box := build(TandemHitbox3D.new(), {name = "Box", shape = 2, collision_layer = 2})
	var far := world.spawn(replicated(Node3D.new(), {}, [box]), 1, Vector3(0, 0, -10))
	var near := build(Node3D.new(), {position = Vector3(0, 0, -5)})
	server.add_child(near)
	world.set_hitbox(near, 1.0)
	var cast := func(ignore := [], mask := 3, distance := 100.0):
		return world.raycast_past(Vector3.ZERO, Vector3(0, 0, -3), distance, 0, ignore, 400, mask)
	var expected := {
		"collider": far,
		"hitbox": far.get_node("Box"),
		"position": Vector3(0, 0, -9.5),
		"normal": Vector3.BACK,
		"distance": 9.5,
	}
	assert_eq([cast.call().collider, cast.call().distance], [near, 4.0])
	var typed: Array[Node] = [near]
	assert_eq([cast.call(typed), cast.call([], 2), cast.call([], 3, 3.9)], [expected, expected, {}])
	world.set_hitbox(near, 0.0)
	for body in [CharacterBody3D.new(), StaticBody3D.new()]:
		var shape := build(CollisionShape3D.new(), {shape = BoxShape3D.new()})
		server.add_child(build(body, {position = Vector3(0, 0, -3)}, [shape]))
		await ticks(2)
		assert_eq(cast.call(), {} if body is StaticBody3D else expected)


func test_a_wall_blocks_behind_any_number_of_moving_bodies():
	var target := build(Node3D.new(), {position = Vector3(0, 0, -500)})
	server.add_child(target)
	world.set_hitbox(target, 1.0)
	for count in range(1, 202):
		var body: Node3D = CharacterBody3D.new() if count <= 200 else StaticBody3D.new()
		var shape := build(CollisionShape3D.new(), {shape = BoxShape3D.new()})
		server.add_child(build(body, {position = Vector3(0, 0, -2 * count)}, [shape]))
		if count >= 200:
			await ticks(2)
			var hit := world.raycast_past(Vector3.ZERO, Vector3.FORWARD, 600.0, 0)
			assert_eq(hit.get("collider"), target if count == 200 else null)


func test_a_bad_ray_or_hitbox_says_why():
	["finite direction that is not zero", "set_hitbox() takes"].map(expect_error)
	for direction in [Vector3.ZERO, Vector3(NAN, 0, 0), Vector3.INF]:
		assert_eq(world.raycast_past(Vector3.ZERO, direction), {})
	assert_eq(error_count("finite direction that is not zero"), 3)
	assert_eq(world.set_hitbox(server, 1.0), ERR_INVALID_PARAMETER)
