extends "room_case.gd"
## Case C4: a WebSocket client that stops reading.

const TcpRelay := preload("tcp_relay.gd")
const PAWN := preload("pawn.tscn")
const TOO_SLOW := "Your connection could not keep up with the game."

var _host: TandemSession
var _noise := Crypto.new().generate_random_bytes(50_000)


func before_each():
	override("tandem/timeout_seconds", 600.0)
	override("tandem/client_limits/backlog_bytes", 2 << 20)
	_host = open({websocket_port = free_port(), allow_stock_clients = true})


func test_c4_state_pauses_and_catches_up_and_nothing_reliable_is_lost():
	var relay := _add_relay()
	var guest := await enter({}, "", _url(relay.port))
	var world := api(_host).world
	var pawn: Node3D = world.spawn(PAWN)
	await until(func(): return api(guest).world.get_node_by_net_id(world.get_net_id(pawn)))
	var copy: Node3D = api(guest).world.get_node_by_net_id(world.get_net_id(pawn))
	var packets := record(api(guest).peer_packet)

	relay.is_reading = false
	for serial in 200:
		pawn.position.x += 1.0
		# Five times what the room would keep for this client, if it were kept.
		api(_host).send_bytes(_noise, 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE)
		api(_host).send_bytes(PackedByteArray([serial]))
		await ticks(1)
	assert_between(copy.position.x, 0.0, 5.0)
	relay.is_reading = true
	await until(func(): return copy.position.distance_to(pawn.position) < 0.01)

	var serials := packets.filter(func(packet): return packet[1].size() == 1)
	assert_eq(serials.map(func(packet): return packet[1][0]), range(200))
	assert_between(packets.size() - 200, 1, 100, "unreliable packets that were kept")
	assert_eq(story(guest), ["joined"])


func test_c4_a_client_that_falls_too_far_behind_is_told_why():
	var relay := _add_relay()
	var guest := await enter({}, "", _url(relay.port))
	relay.is_reading = false
	await _send_until_dropped()
	relay.is_reading = true
	await assert_left(guest, TandemSession.DISCONNECT_TIMEOUT, TOO_SLOW)


func test_c4_a_stock_socket_is_told_in_its_close_frame():
	var socket := WebSocketPeer.new()
	socket.inbound_buffer_size = 8 << 20
	socket.connect_to_url(_url(_host.websocket_port))
	await until(_read.bind(socket, func(): return _host.get_client_count() == 1))
	await _send_until_dropped()
	await until(
		_read.bind(socket, func(): return socket.get_ready_state() == WebSocketPeer.STATE_CLOSED)
	)
	assert_eq([socket.get_close_code(), socket.get_close_reason()], [4002, TOO_SLOW])


func _add_relay() -> TcpRelay:
	var relay := TcpRelay.new(_host.websocket_port)
	add_child(relay)
	return relay


func _url(web_port: int) -> String:
	return "ws://%s:%d" % [LOOPBACK, web_port]


func _send_until_dropped():
	var sent := 0
	while _host.get_client_count() > 0 and sent < 16 << 20:
		api(_host).send_bytes(_noise)
		sent += _noise.size()
		await frames(1)
	assert_between(sent, 2 << 20, 12 << 20, "bytes before the client was dropped")


func _read(socket: WebSocketPeer, condition: Callable) -> bool:
	socket.poll()
	while socket.get_available_packet_count():
		socket.get_packet()
	return condition.call()
