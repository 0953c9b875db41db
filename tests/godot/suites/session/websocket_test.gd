extends "room_case.gd"
## One room with ENet, WebSocket and stock clients at once.

const Echo := preload("../peer/echo.gd")

var _web_port := 0


func before_each():
	_web_port = free_port()


func test_enet_and_websocket_clients_call_one_another():
	var host := open({websocket_port = _web_port, password = "sesame"})
	var guests := [await enter({}, "sesame"), await enter({}, "sesame", _url("ws"))]
	var echoes := guests.map(_add_echo)
	_add_echo(host)
	var lines := record(guests[0].chat_received)
	await until(func(): return guests.all(func(guest): return api(guest).get_peers().size() == 2))
	for index in 2:
		echoes[index].ask.rpc_id(id(guests[1 - index]), "x".repeat(200_000))
		echoes[index].ask_lightly.rpc_id(1, index)
	guests[1].send_chat("from the web")
	await until(func(): return echoes.all(func(echo): return echo.answers.size() == 2) and lines)
	assert_eq(column(host, "address"), ["", LOOPBACK, LOOPBACK])
	var intruder := await knock({}, "barley", _url("ws"))
	await assert_rejected(intruder, TandemSession.REJECT_WRONG_PASSWORD, "is wrong")


func test_every_ending_has_its_reason():
	override("tandem/connect_timeout_seconds", 1.0)
	await assert_rejected(
		await knock({}, "", _url("ws")), TandemSession.REJECT_UNREACHABLE, "No ans"
	)
	override("tandem/connect_timeout_seconds", 20.0)
	var host := open({websocket_port = _web_port, max_players = 4})
	var guests := []
	for index in 3:
		guests.append(await enter({}, "", _url("ws")))
	await assert_rejected(await knock({}, "", _url("ws")), TandemSession.REJECT_SERVER_FULL, "full")
	var departures := record(api(host).peer_disconnected)
	guests[0].leave()
	host.kick(id(guests[1]), "Bye.")
	await assert_left(guests[1], TandemSession.DISCONNECT_KICKED, "Bye.")
	await until(func(): return departures.size() == 2)
	# Case C1: the host leaves from inside a packet.
	api(host).peer_packet.connect(func(_from, _bytes): host.leave(), CONNECT_ONE_SHOT)
	api(guests[2]).send_bytes(PackedByteArray([1]))
	await assert_left(guests[2], TandemSession.DISCONNECT_SERVER_SHUTDOWN, "closed the room")
	assert_eq(host.host(port), OK, "both ports are free again")


func test_a_busy_websocket_port_fails_the_whole_room():
	var squatter := TCPServer.new()
	squatter.listen(_web_port, LOOPBACK)
	var host := make({websocket_port = _web_port})
	port = free_port()
	expect_error("Port %d is already in use" % _web_port)
	assert_eq(host.host(port), ERR_CANT_CREATE)
	squatter.stop()
	assert_eq(host.host(port), OK)


func test_the_simulator_delays_websockets_too():
	open({websocket_port = _web_port})
	var guest := await enter({}, "", _url("ws"))
	guest.set_simulation(300, 20, 5)
	await until(func(): return 270 < guest.get_stats().rtt_ms and guest.get_stats().rtt_ms < 450)


func test_wss_needs_a_certificate_that_the_client_trusts():
	var crypto := Crypto.new()
	var key := crypto.generate_rsa(2048)
	var certificate := crypto.generate_self_signed_certificate(key, "CN=localhost,O=Test,C=NL")
	var session := make({allow_stock_clients = true})
	session.websocket_port = _web_port
	session.websocket_certificate = certificate
	expect_error("needs both")
	assert_eq(session.host(free_port()), ERR_INVALID_PARAMETER)
	session.websocket_key = key
	assert_eq(session.host(free_port()), OK)

	await enter({websocket_trusted_certificate = certificate}, "", _url("wss"))
	var other := crypto.generate_self_signed_certificate(crypto.generate_rsa(2048), "CN=x,O=x,C=NL")
	var wary := await knock({websocket_trusted_certificate = other}, "", _url("wss"))
	await assert_rejected(wary, TandemSession.REJECT_REFUSED, "certificate")

	var stock := WebSocketMultiplayerPeer.new()
	stock.create_client(_url("wss"), TLSOptions.client(certificate))
	add_branch("Stock", SceneMultiplayer.new()).multiplayer.multiplayer_peer = stock
	await until(func(): return session.get_client_count() == 2)


func test_a_stock_client_without_the_addon_plays_if_allowed():
	var host := open({websocket_port = _web_port, allow_stock_clients = true})
	var guest := await enter()
	var echo := _add_echo(guest)
	var packets := record(api(guest).peer_packet)
	var arguments := {port = _web_port, peer_class = &"WebSocketMultiplayerPeer"}
	var stock := launch("res://suites/peer/stock_process.gd", arguments, false)
	await until(func(): return guest.get_client_count() == 2, 60.0)
	var stock_id: int = column(guest, "id")[-1]
	echo.ask.rpc_id(stock_id, "hello")
	api(guest).send_bytes(PackedByteArray([9]), stock_id)
	await until(func(): return echo.answers == ["hello"] and packets.size() == 1)
	guest.set_ready(true)
	await until(func(): return host.get_player(id(guest)).ready)
	assert_eq(host.start_game(), OK, "a stock client cannot hold the start up")
	host.kick(stock_id)
	assert_eq(await stock.result(), false)


func test_a_stock_client_is_refused_by_default():
	var host := open({websocket_port = _web_port})
	var branch := add_branch("Stock", SceneMultiplayer.new())
	var failures := record(branch.multiplayer.connection_failed)
	allow_error("403")
	allow_error("Invalid response headers")
	peer_class = &"WebSocketMultiplayerPeer"
	port = _web_port
	branch.multiplayer.multiplayer_peer = make_client_peer()
	await until(func(): return failures.size() == 1)
	assert_eq(host.get_client_count(), 0)


func _url(scheme: String) -> String:
	return "%s://localhost:%d" % [scheme, _web_port]


func _add_echo(session: TandemSession) -> Node:
	var echo := Echo.new()
	branch_of(session).add_child(echo)
	return echo
