extends "../session/room_case.gd"
## A room's limits in docs/limits.md: at each it works, and past it the refusal says why.

const MIB := 1 << 20


func test_the_most_players_and_the_longest_hold():
	for case in [["max_players", 1024], ["rejoin_seconds", 86_400]]:
		open({case[0]: case[1]}).leave()
		expect_error("%s must be" % case[0])
		assert_eq(make({case[0]: case[1] + 1}).host(free_port()), ERR_INVALID_PARAMETER)


func test_the_lengths_of_texts():
	var host := open()
	var guest := await enter({player_name = "n".repeat(49)})
	assert_eq(host.get_player(id(guest)).name, "n".repeat(48))
	var lines := record(host.chat_received)
	expect_error("the limit is 200")
	assert_eq(guest.send_chat("c".repeat(201)), ERR_INVALID_PARAMETER)
	assert_eq(guest.send_chat("c".repeat(TandemSession.MAX_CHAT_BYTES)), OK)
	await until(func(): return lines)
	assert_eq(lines[0][-1], "c".repeat(200))
	host.kick(id(guest), "r".repeat(401))
	await until(guest.is_local)
	assert_eq(story(guest)[-1], "r".repeat(400))


func test_the_length_of_a_games_id():
	var longest := {game_id = "i".repeat(256), game_version = "v".repeat(256)}
	open(longest)
	assert_true((await enter(longest)).is_client())
	for key in longest:
		expect_error("at most 256 bytes")
		assert_eq(make({key: longest[key] + "x"}).join(LOOPBACK), ERR_INVALID_PARAMETER)


func test_the_rate_of_chat():
	var host := open()
	var guest := await enter()
	var lines := record(host.chat_received)
	expect_error("too many lines")
	var start := Time.get_ticks_msec()
	var sent := 0
	while sent < 1000 and guest.send_chat("line") == OK:
		sent += 1
	assert_between(sent, 30, 31 + 5 * (Time.get_ticks_msec() - start) / 1000.0)
	await until(func(): return lines.size() == sent)


func test_the_size_of_a_players_data():
	var host := open()
	var guest := await enter()
	# The key takes four bytes, and the text's type and length eight.
	assert_eq(host.set_player_data(1, "text", "x".repeat(8180)), OK)
	expect_error("8192 bytes")
	assert_ne(host.set_player_data(1, "text", "x".repeat(8181)), OK)
	await until(func(): return guest.get_player(1).data == {text = "x".repeat(8180)})


func test_the_size_of_a_packet():
	var host := open()
	var guest := await enter()
	var packets := record(api(guest).peer_packet)
	var bytes := PackedByteArray()
	# Godot puts one byte in front.
	bytes.resize(16 * MIB - 1)
	assert_eq(api(host).send_bytes(bytes, id(guest)), OK)
	await until(func(): return packets, 100.0)
	assert_eq(packets[0][1].size(), bytes.size())
	bytes.append(0)
	expect_error("at most 16777216 bytes")
	assert_ne(api(host).send_bytes(bytes, id(guest)), OK)


func test_the_bytes_that_a_client_may_send():
	override("tandem/client_limits/bytes_per_second", 10_000)
	override("tandem/client_limits/queued_bytes", 10 * (1000 + 64))
	var host := open()
	var guest := await enter()
	var packets := record(api(host).peer_packet)
	var bytes := PackedByteArray()
	bytes.resize(999)
	var start := Time.get_ticks_msec()
	for i in 29:
		api(guest).send_bytes(bytes, 1)
	await until(func(): return packets.size() == 29)
	assert_true(Time.get_ticks_msec() - start >= 750, "the last nine waited")
	for i in 20:
		api(guest).send_bytes(bytes, 1)
	await until(func(): return packets.size() == 49)
	assert_true(guest.is_client(), "what the server has no room for waits on the client")


func test_the_size_of_a_stock_clients_websocket_message():
	var host := open({websocket_port = free_port(), allow_stock_clients = true})
	var packets := record(api(host).peer_packet)
	var peer := WebSocketMultiplayerPeer.new()
	peer.outbound_buffer_size = 4 * MIB
	peer.create_client("ws://%s:%d" % [LOOPBACK, host.websocket_port])
	var stock := add_branch("Stock", SceneMultiplayer.new()).multiplayer
	stock.multiplayer_peer = peer
	await until(func(): return 1 in stock.get_peers())
	var bytes := PackedByteArray()
	bytes.resize(MIB - 1)
	stock.send_bytes(bytes, 1)
	await until(func(): return packets)
	bytes.append(0)
	stock.send_bytes(bytes, 1)
	await until(func(): return host.get_client_count() == 0)
	assert_eq(packets.size(), 1)
