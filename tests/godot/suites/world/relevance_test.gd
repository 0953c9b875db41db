extends WorldTestCase
## Who gets what, and how often.

const FIXED_FPS := 60

var scene: PackedScene
var client: Node


func before_each():
	super()
	scene = replicated(Thing.new(), {properties = ["health"]})
	client = await join(TYPICAL)


## Waits until the client has just these of [param things].
func sees(things: Array, indices: Array) -> void:
	var has := func(index): return copy_of(client, things[index]) != null
	await until(func(): return range(things.size()).filter(has) == indices, 5.0, str(indices))
	await seconds(0.5)
	assert_eq(range(things.size()).filter(has), indices)


func test_radius_pawn_and_view():
	world.relevance_radius = 15
	var things := [0, 10, 20, 30, 100].map(func(x): return world.spawn(scene, 1, Vector3(x, 0, 0)))
	await sees(things, [])
	world.set_owner_peer(things[0], id_of(client))
	await sees(things, [0, 1])
	things[0].position.x = 30
	await sees(things, [0, 2, 3])
	world.set_pawn(id_of(client), things[4])
	assert_eq(world.get_pawn(id_of(client)), things[4])
	await sees(things, [0, 4])
	world.set_view(id_of(client), things[1], 1.0)
	await sees(things, [0, 1, 4])
	world.set_view(id_of(client), null, 0.0)
	await sees(things, [0, 1, 2, 3, 4])
	world.set_view(id_of(client))
	things[2].get_node("TandemReplica").always_relevant = true
	await sees(things, [0, 2, 4])
	world.relevance_enabled = false
	await sees(things, [0, 1, 2, 3, 4])


func test_distance_is_measured_in_the_world_and_in_2d():
	for branch in [server, client]:
		branch.add_child(build(Node2D.new(), {name = "Far", position = Vector2(0, 1000)}))
	var flat := replicated(Node2D.new())
	var things := [
		world.spawn(flat, 1, Vector2(0, 50)),
		world.spawn(flat, 1, Vector2(0, 50), server.get_node("Far")),
		world.spawn(replicated(Node.new())),
	]
	world.set_view(id_of(client), Vector2.ZERO, 100)
	await sees(things, [0, 2])
	server.get_node("Far").position.y = 0
	await sees(things, [0, 1, 2])


func test_an_object_on_the_edge_does_not_flicker():
	world.set_view(id_of(client), Vector3.ZERO, 100)
	var thing := world.spawn(scene, 1, Vector3(99, 0, 0))
	await arrival(client, thing)
	var gone := record(world_of(client).despawned)
	for i in 20:
		thing.position.x = 99 + 4 * (i % 2)
		await seconds(0.2)
	assert_eq(gone, [])


func test_visibility_by_peer():
	var other := await join()
	var things := [world.spawn(scene), world.spawn(scene)]
	things[0].get_node("TandemReplica").set_visible_to(id_of(client), false)
	things[1].get_node("TandemReplica").set_visible_to(0, false)
	var spawned := record(world_of(client).spawned)
	await arrival(other, things[0])
	await sees(things, [])
	assert_eq(spawned, [])
	things[1].health = 3
	things[1].get_node("TandemReplica").set_visible_to(id_of(client), true)
	await sees(things, [1])
	assert_eq(copy_of(client, things[1]).at_ready.health, 3)
	assert_eq(copy_of(other, things[1]), null)


func bytes_a_second() -> float:
	var before := link_of(client).bytes_received
	await seconds(5)
	return (link_of(client).bytes_received - before) / 5.0


func test_a_limit_slows_updates_by_priority_and_all_converge():
	link_of(client).loss = 0.0
	var things := range(150).map(func(_i): return world.spawn(scene))
	things[0].get_node("TandemReplica").priority = 20
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var wander := func(_tick):
		for thing in things:
			thing.position += Vector3(random.randf(), random.randf(), random.randf()) * 0.05
			thing.health = world.tick % 50
	world.ticked.connect(wander)
	await seconds(1)
	world.bandwidth_limit = int(await bytes_a_second() / 4)
	await seconds(1)
	var counts := things.map(
		func(thing):
			return record(copy_of(client, thing).get_node("TandemReplica").property_changed)
	)
	assert_between(await bytes_a_second() / world.bandwidth_limit, 0.85, 1.0)
	counts = counts.map(func(changes): return changes.size())
	assert_between(counts.min(), 30, 75)
	assert_between(counts[0], 250, 301)
	world.ticked.disconnect(wander)
	await seconds(2)
	for thing in things:
		assert_near(copy_of(client, thing).position, thing.position, 0.001)


func test_snapshot_rate_and_a_world_at_rest():
	link_of(client).loss = 0.0
	link_of(client).jitter_ms = 0.0
	var thing := world.spawn(scene)
	var changes := record((await arrival(client, thing)).get_node("TandemReplica").property_changed)
	await seconds(1)
	assert_between(await bytes_a_second(), 100, 220)
	world.snapshot_rate = 10
	world.ticked.connect(func(tick): thing.health = tick)
	await seconds(2)
	changes.clear()
	await seconds(3)
	assert_between(changes.size(), 29, 31)


func test_reliable_replication_loses_no_state():
	build_link(HARSH)
	world.reliable_replication = true
	world.bandwidth_limit = 10
	var thing := world.spawn(scene, 1, null, null, {health = 0})
	var changes := record((await arrival(client, thing)).get_node("TandemReplica").property_changed)
	await ticks(1)
	for health in 300:
		link_of(client).stalled = health > 100 and health < 250
		thing.health = health + 1
		await ticks(1)
	await agreement(copy_of(client, thing), thing, ^"health")
	assert_eq(changes.map(func(change): return change[1]), range(300))


func test_traffic_is_counted_by_object_and_property():
	var things := [world.spawn(scene), world.spawn(scene)]
	await arrival(client, things[1])
	world.get_traffic()
	things[0].step = Vector3.ONE
	world.ticked.connect(func(tick): things[1].health = tick)
	await seconds(2)
	for traffic in [world.get_traffic(), world_of(client).get_traffic()]:
		assert_between(traffic[0].properties.transform, 50, 600)
		assert_between(traffic[0].properties.get("health", 0), 0, 3)
		assert_between(traffic[1].properties.health, 200, 500)
	var counted: int = world.get_traffic()[0].bytes
	world.stop_counting_traffic()
	await seconds(0.5)
	assert_eq(world.get_traffic()[0].bytes, counted)
	await seconds(0.5)
	assert_true(world.get_traffic()[0].bytes > counted, "asking starts the count again")


func build_link(settings: Dictionary) -> void:
	for setting in settings:
		link_of(client).set(setting, settings[setting])


func test_a_player_without_a_pawn_keeps_its_last_view():
	world.relevance_radius = 15
	var things := [10, 100, 200].map(func(x): return world.spawn(scene, 1, Vector3(x, 0, 0)))
	things[2].get_node("TandemReplica").always_relevant = true
	await sees(things, [2])
	var pawn := world.spawn(scene, id_of(client))
	await sees(things, [0, 2])
	pawn.free()
	await seconds(1)
	await sees(things, [0, 2])
