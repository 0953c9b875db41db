extends WorldTestCase
## The samples of docs/replication.md.

const FIXED_FPS := 60

var client: Node
var crate_scene: PackedScene


func before_each():
	super()
	crate_scene = replicated(Thing.new(), {properties = ["health"]})
	client = await join(TYPICAL)


func test_adding_a_node():
	var level := server
	var crate: Node3D = crate_scene.instantiate()
	crate.position = Vector3(4, 0, 2)
	level.add_child(crate)
	assert_near((await arrival(client, crate)).at_ready.position, Vector3(4, 0, 2), 0.001)


func test_spawning_with_an_owner_and_properties():
	var peer := id_of(client)
	var level := server
	var crate := world.spawn(crate_scene, peer, Vector3(4, 0, 2), level, {health = 50})
	var at_ready: Dictionary = (await arrival(client, crate)).at_ready
	assert_eq([at_ready.owner, at_ready.health], [peer, 50])


func test_replicating_from_code():
	var gates := [server, client].map(func(_branch): return build(Thing.new(), {name = "Gate"}))
	server.add_child(gates[0])
	client.add_child(gates[1])
	for gate in gates:
		TandemMultiplayer.of(gate).world.replicate(gate, ["health"], {always_relevant = true})
	gates[0].health = 3
	await agreement(gates[1], gates[0], ^"health")


func test_taking_a_free_crate():
	var crate := world.spawn(crate_scene)
	var settings: TandemReplica = crate.get_node("TandemReplica")
	settings.ownership_filter = func(_peer: int) -> bool: return settings.owner_peer == 1
	var copy := await arrival(client, crate)
	assert_eq(world_of(client).request_ownership(copy), OK)
	await until(world_of(client).is_owner.bind(copy))
	assert_false(settings.ownership_filter.call(id_of(client) + 1))


func test_a_view():
	var peer := id_of(client)
	var near := world.spawn(crate_scene, 1, Vector3(100, 0, 70))
	var far := world.spawn(crate_scene, 1, Vector3(-100, 0, 0))
	world.relevance_radius = 50.0
	world.set_view(peer, Vector3(100, 0, 0), 80.0)
	await until(func(): return copy_of(client, near) and not copy_of(client, far))
