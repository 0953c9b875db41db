extends WorldTestCase
## A game is its own server before it joins, and again after it has left.

const FIXED_FPS := 60

var scene: PackedScene
var client: Node


func before_each():
	super()
	scene = replicated(Thing.new(), {properties = ["health"]})
	client = add_branch("Client")


func add_thing(parent: Node, label: String) -> Node:
	var thing := build(scene.instantiate(), {name = label})
	parent.add_child(thing)
	return thing


func names_under(node: Node) -> Array:
	return node.get_children().map(func(child): return str(child.name))


func test_what_was_spawned_before_joining_is_taken_over_or_freed():
	var original := add_thing(server, "Ball")
	var ball := add_thing(client, "Ball")
	world_of(client).spawn(scene, 1, null, null, {name = "Coin"})
	await ticks(2)
	add_thing(client, "Unpublished")
	var despawned := []
	world_of(client).despawned.connect(func(node): despawned.append(str(node.name)))
	await join(HARSH, client)
	assert_eq(await arrival(client, original), ball)
	await until(func(): return names_under(client) == ["Ball"])
	assert_eq(despawned, ["Coin"])


func test_joining_frees_nothing_that_is_the_clients_own():
	var local := scene.instantiate()
	local.get_node("TandemReplica").auto_spawn = false
	client.add_child(build(local, {name = "Preview"}))
	client.add_child(build(Thing.new(), {name = "FromCode"}, [replica()]))
	add_thing(client, "Coin")
	await join(CLEAN, client)
	add_thing(client, "Later")
	await until(func(): return not client.has_node("Coin"))
	assert_eq(names_under(client), ["Preview", "FromCode", "Later"])


func test_an_offline_node_that_holds_an_object_of_the_servers_stays():
	server.add_child(build(Node3D.new(), {name = "Box"}))
	var original := add_thing(server.get_node("Box"), "Ball")
	var ball := add_thing(add_thing(client, "Box"), "Ball")
	add_thing(client, "Coin")
	await join(CLEAN, client)
	await until(func(): return not client.has_node("Coin"))
	assert_eq([names_under(client), copy_of(client, original)], [["Box"], ball])


func test_a_server_that_never_answers_costs_nothing():
	var coin := add_thing(client, "Coin")
	var nowhere := ENetMultiplayerPeer.new()
	nowhere.create_client(LOOPBACK, free_port())
	client.multiplayer.multiplayer_peer = nowhere
	await seconds(3)
	client.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	await seconds(3)
	assert_ne(world_of(client).get_net_id(coin), 0)


func test_a_name_that_the_server_used_is_free_at_once_after_leaving():
	for branch in [server, client]:
		branch.add_child(build(TandemPlayerSpawner.new(), {name = "Spawner", scene = scene}))
	var original := add_thing(server, "Ball")
	await join(CLEAN, client)
	await arrival(client, original)
	await until(client.has_node.bind("1"))
	client.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	world_of(client).spawn(scene, 1, null, null, {name = "Ball"})
	client.get_node("Spawner").respawn(1)
	await ticks(3)
	assert_eq(names_under(client), ["Spawner", "Ball", "1"])
