extends WorldTestCase
## The world over Godot's own peers, on real sockets.


func before_each():
	own_worlds = true


func test_over_the_stock_enet_peer():
	await play_over(&"ENetMultiplayerPeer")


func test_over_the_stock_websocket_peer():
	await play_over(&"WebSocketMultiplayerPeer")


func play_over(stock_class: StringName) -> void:
	peer_class = stock_class
	server = start_server()
	world = world_of(server)
	var scene := replicated(Thing.new(), {properties = ["health", "anything"]})
	var thing := world.spawn(scene, 1, Vector3(1, 2, 3), null, {health = 5})
	var client := await start_client()
	assert_eq(client.multiplayer.multiplayer_peer.get_class(), stock_class)
	var copy := await arrival(client, thing)
	assert_eq(copy.at_ready.health, 5)
	assert_near(copy.at_ready.position, Vector3(1, 2, 3), 0.001)

	thing.step = Vector3(0.1, 0, 0)
	await until(func(): return copy.position.x > 3.0)
	thing.step = Vector3.ZERO
	thing.anything = "more than a datagram ".repeat(200)
	await agreement(copy, thing, ^"position")
	await agreement(copy, thing, ^"anything")

	world.set_owner_peer(thing, id_of(client))
	await until(world_of(client).is_owner.bind(copy))
	world_of(client).set_input(PackedByteArray([7]))
	await until(func(): return world.get_input(id_of(client)) == PackedByteArray([7]))
	copy.by_anyone.rpc_id(1, "up")
	await until(func(): return thing.calls == [[id_of(client), "up"]])
	thing.by_authority.rpc("down")
	await until(func(): return copy.calls == [[1, "down"]])

	thing.queue_free()
	await until(func(): return client.get_child_count() == 0)
