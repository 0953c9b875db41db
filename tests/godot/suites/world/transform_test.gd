extends WorldTestCase
## Every part of a transform, and the order of siblings, comes out as on the server.

const FIXED_FPS := 60

var client: Node


func before_each():
	super()
	client = await join(TYPICAL)


func assert_same_place(node: Node, on: Node = client) -> void:
	var pair := [copy_of(on, node), node].map(func(it): return it.global_transform)
	var corners := [Vector3.ZERO, Vector3.RIGHT, Vector3.UP, Vector3.BACK]
	for corner in corners if node is Node3D else [Vector2.ZERO, Vector2(9, 0), Vector2(0, 9)]:
		assert_near(pair[0] * corner, pair[1] * corner, 0.01 if node is Node3D else 0.1)


## On the client that was there, and on one that comes now.
func assert_seen_by_all(node: Node) -> void:
	var late := await join()
	await seconds(1)
	assert_same_place(node)
	assert_same_place(node, late)


func test_a_mirrored_character_is_never_drawn_upside_down():
	var hero := world.spawn(replicated(Node2D.new()))
	var copy := await arrival(client, hero)
	for facing in [-1, 1, -1]:
		hero.scale.x = facing
		for i in 40:
			hero.position.x += facing
			await frames(1)
			assert_near(copy.global_transform.y, Vector2.DOWN, 0.001)
		assert_near(copy.scale, Vector2(facing, 1), 0.001)
	await assert_seen_by_all(hero)


func test_a_mirror_on_any_axis_in_3d():
	for axis in 3:
		var thing := world.spawn(replicated(Node3D.new()))
		thing.rotation = Vector3(0.3, 1, -2)
		thing.scale[axis] = -1
		await assert_seen_by_all(thing)


func test_skew_whether_saved_or_set():
	var thing := world.spawn(replicated(build(Node2D.new(), {skew = 0.4})))
	thing.rotation = 1.0
	await assert_seen_by_all(thing)
	thing.skew = -0.2
	await assert_seen_by_all(thing)


func test_top_level_and_scaled_parents():
	for type in [Node2D, Node3D]:
		var parent := world.spawn(replicated(type.new(), {sync_scale = true}))
		parent.position += parent.scale * 5
		parent.scale *= 100
		var thing := world.spawn(replicated(type.new()))
		thing.position += thing.scale * 1.2345
		await arrival(client, thing)
		thing.reparent(parent)
		await assert_seen_by_all(thing)
		for top_level in [true, false]:
			thing.top_level = top_level
			await assert_seen_by_all(thing)
			assert_eq(copy_of(client, thing).top_level, top_level)


func test_a_control_moves_and_turns_and_keeps_its_size():
	var card := world.spawn(replicated(build(Control.new(), {size = Vector2(50, 70)})))
	var copy := await arrival(client, card)
	build(card, {position = Vector2(300, 120), rotation = 0.5})
	await agreement(copy, card, ^"position")
	assert_near(copy.rotation, 0.5, 0.002)
	assert_near(copy.size, Vector2(50, 70), 0.001)


func test_siblings_keep_the_servers_order():
	var scene := replicated(Node2D.new())
	var cards := range(5).map(func(_i): return world.spawn(scene))
	await arrival(client, cards[4])
	server.move_child(cards[0], -1)
	server.move_child(cards[3], 0)
	cards[1].add_sibling(scene.instantiate())
	var late := await join()
	await seconds(1)
	for branch in [client, late]:
		assert_eq(
			branch.get_children(), server.get_children().map(func(it): return copy_of(branch, it))
		)


func test_an_interpolated_angle_takes_the_short_way_round():
	world.snapshot_rate = 10
	var listed := ["Turret:rotation"]
	var settings := {properties = listed, interpolated_properties = listed}
	var turret := build(Node2D.new(), {name = "Turret", rotation = 3.0})
	var tank := world.spawn(replicated(Node2D.new(), settings, [turret]))
	var copy := (await arrival(client, tank)).get_node("Turret")
	tank.get_node("Turret").rotation = -3.0
	for i in 60:
		await frames(1)
		assert_true(cos(copy.rotation) < -0.98, str(copy.rotation))
	assert_near(copy.rotation, -3.0, 0.001)


func test_a_tiny_scale_does_not_become_zero():
	var thing := world.spawn(replicated(Node3D.new(), {sync_scale = true}))
	var copy := await arrival(await join(), thing)
	thing.scale = Vector3(0.0004, 0.00001, 0.0254)
	await seconds(1)
	assert_near((copy.scale / thing.scale).distance_to(Vector3.ONE), 0.0, 0.01)
