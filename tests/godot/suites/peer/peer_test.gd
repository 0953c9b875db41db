extends NetworkTestCase
## TandemPeer as made by hand: addresses, errors, and the cases C3, C5 and C7.

const Echo := preload("echo.gd")


func test_works_under_a_stock_api():
	api_class = &"SceneMultiplayer"
	var server := start_server()
	var first := await start_client()
	var second := await start_client()
	assert_true(server.multiplayer is SceneMultiplayer)
	await until(func(): return first.multiplayer.get_peers().size() == 2)
	var packets := record(second.multiplayer.peer_packet)
	first.multiplayer.send_bytes(PackedByteArray([7]), second.multiplayer.get_unique_id())
	await until(func(): return not packets.is_empty())
	assert_eq(packets, [[first.multiplayer.get_unique_id(), PackedByteArray([7])]])


func test_replaces_the_stock_peer():
	port = free_port()
	var server := TandemPeer.new()
	server.set_bind_ip(LOOPBACK)
	assert_eq(server.create_server(port), OK)
	add_branch().multiplayer.multiplayer_peer = server

	var peer := TandemPeer.new()
	if peer.create_client("localhost", port) == OK:
		multiplayer.multiplayer_peer = peer
	await until(func(): return 1 in multiplayer.get_peers())


func test_c5_every_way_to_write_an_address_connects():
	for case in [
		["::1", "::1"],
		["::1", " [::1] "],
		["::1", "localhost"],
		[LOOPBACK, " localhost "],
		[LOOPBACK, "\t127.0.0.1 "],
		["*", "[::1]"],
		["*", LOOPBACK],
		["*", "localhost"],
	]:
		var server := TandemPeer.new()
		server.set_bind_ip(case[0])
		assert_eq(server.create_server(0), OK)
		var arrivals := record(server.peer_connected)
		var client := TandemPeer.new()
		assert_eq(client.create_client(case[1], server.get_local_port()), OK)
		await _poll_until([server, client], func(): return not arrivals.is_empty())
		assert_eq(arrivals, [[client.get_unique_id()]], str(case))


func test_each_mistake_is_named_and_leaves_the_peer_usable():
	start_server()
	var peer := TandemPeer.new()
	peer.set_bind_ip(LOOPBACK)
	for case in [
		[peer.create_server.bind(port), ERR_CANT_CREATE, "Port %d is already in use" % port],
		[peer.create_server.bind(70000), ERR_INVALID_PARAMETER, "port must be from 0 to 65535"],
		[peer.create_server.bind(0, 0), ERR_INVALID_PARAMETER, "clients must be from 1 to 4095"],
		[peer.create_server.bind(0, 1, 0, -1), ERR_INVALID_PARAMETER, "bandwidth limit"],
		[peer.create_client.bind("", port), ERR_CANT_CREATE, "address is empty"],
		[peer.create_client.bind("a b", port), ERR_CANT_CREATE, "not a host name"],
		[peer.create_client.bind(LOOPBACK, 0), ERR_CANT_CREATE, "number from 1 to 65535"],
		[peer.put_packet.bind(PackedByteArray([1])), ERR_UNCONFIGURED, "isn't currently connected"],
		[peer.set_bind_ip.bind("localhost"), null, "Invalid bind IP address"],
		[peer.disconnect_peer.bind(5), null, "peer 5 is not connected"],
		[peer.set_simulation.bind(NAN, 0, 0), null, "latency and jitter must be"],
	]:
		expect_error(case[2])
		assert_eq(case[0].call(), case[1], case[2])
		assert_eq(peer.get_connection_status(), MultiplayerPeer.CONNECTION_DISCONNECTED)

	assert_eq(peer.create_client(LOOPBACK, port), OK)
	expect_error("already active")
	assert_eq(peer.create_server(0), ERR_ALREADY_IN_USE)
	var arrivals := record(peer.peer_connected)
	await _poll_until([peer], func(): return arrivals == [[1]])


func test_junk_datagrams_change_nothing():
	var server := start_server()
	var client := await start_client()
	var events := [record(server.multiplayer.peer_connected)]
	events.append(record(server.multiplayer.peer_disconnected))
	var packets := record(server.multiplayer.peer_packet)
	var junk := PacketPeerUDP.new()
	junk.connect_to_host(LOOPBACK, port)
	for size in range(1, 3000, 13):
		junk.put_packet(Crypto.new().generate_random_bytes(size))
		if size % 20 == 0:
			await frames(1)
	client.multiplayer.send_bytes(PackedByteArray([1]))
	await until(func(): return not packets.is_empty())
	assert_eq(packets, [[client.multiplayer.get_unique_id(), PackedByteArray([1])]])
	assert_eq(events, [[], []])


func test_a_batch_leaves_in_the_frame_that_made_it():
	var server := make_server_peer()
	var client := make_client_peer()
	var arrivals := record(server.peer_connected)
	await _poll_until([server, client], func(): return not arrivals.is_empty())
	client.put_packet(PackedByteArray([1]))
	await frames(1)
	# Whatever has not left by now is lost.
	client.set_simulation(0, 0, 100)
	await _poll_until([server], func(): return server.get_available_packet_count() == 1)


func test_the_last_packet_before_a_close_arrives():
	var server := start_server()
	var client := await start_client()
	var order := []
	client.multiplayer.peer_packet.connect(func(_from, _bytes): order.append("packet"))
	client.multiplayer.server_disconnected.connect(func(): order.append("disconnected"))
	server.multiplayer.send_bytes(PackedByteArray([1]))
	server.multiplayer.multiplayer_peer.close()
	await until(func(): return "disconnected" in order)
	assert_eq(order, ["packet", "disconnected"])
	assert_eq(client.multiplayer.multiplayer_peer.get_close_reason(), "The host closed the room.")


func test_c3_calls_go_on_while_paused_or_slowed():
	var echoes := []
	for branch in [start_server(), await start_client()]:
		echoes.append(Echo.new())
		branch.add_child(echoes[-1])
	after(get_tree().set_pause.bind(false))
	after(Engine.set_time_scale.bind(1.0))
	for case in [[true, 1.0], [false, 0.0], [true, 0.01], [false, 8.0]]:
		get_tree().paused = case[0]
		Engine.time_scale = case[1]
		echoes[1].ask.rpc_id(1, case)
		await until(func(): return case in echoes[1].answers)


func test_c7_a_channel_count_does_not_throttle():
	var plain := await _polls_to_deliver(0)
	assert_between(await _polls_to_deliver(4), 1, plain * 2)


## Uploads for longer than it takes ENet to apply a bandwidth limit, then counts the polls that a
## further megabyte needs. Polls, unlike seconds, do not vary with load.
func _polls_to_deliver(channels: int) -> int:
	var server := TandemPeer.new()
	server.set_bind_ip(LOOPBACK)
	server.create_server(0, 32, channels)
	var client := TandemPeer.new()
	client.create_client(LOOPBACK, server.get_local_port(), channels)
	var arrivals := record(server.peer_connected)
	await _poll_until([server, client], func(): return not arrivals.is_empty())
	var bytes := PackedByteArray()
	bytes.resize(1000)
	var end := Time.get_ticks_msec() + 2200
	var sent := 0
	while Time.get_ticks_msec() < end:
		client.put_packet(bytes)
		sent += 1
		await _poll_until(
			[client, server], func(): return server.get_available_packet_count() == sent
		)
	var polls := 0
	for index in 1000:
		client.put_packet(bytes)
	while server.get_available_packet_count() < sent + 1000 and polls < 10_000:
		client.poll()
		server.poll()
		polls += 1
	return polls


func _poll_until(peers: Array, condition: Callable):
	var polled := func():
		for peer in peers:
			peer.poll()
		return condition.call()
	await until(polled)
