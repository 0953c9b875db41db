extends "../session/room_case.gd"
## The limits in docs/limits.md on those who are not in a room.

const BROADCASTS := true

var _first_port: int = ProjectSettings.get_setting("tandem/search/first_port")


func test_websocket_connections_that_never_ask_to_join():
	var host := open({websocket_port = free_port()})
	var start := Time.get_ticks_msec()
	var crowd := await _connect_many(host.websocket_port, ["127.0.0.2"], 65)
	await until(func(): return _count_open(crowd) <= 64)
	var kept := [_count_open(crowd)]
	crowd += await _connect_many(
		host.websocket_port, [3, 4, 5, 6].map(func(i): return "127.0.0.%d" % i), 50
	)
	await until(func(): return _count_open(crowd) <= 256)
	kept.append(_count_open(crowd))
	var elapsed := Time.get_ticks_msec() - start
	assert_true(elapsed >= (256 - 32) * 1000 / 200.0, "200 are taken a second")
	# On a starved machine the first may have run out of time by now.
	assert_true(kept == [64, 256] or elapsed >= 10_000, str(kept))
	await until(func(): return _count_open(crowd) == 0, 60.0)
	assert_true(Time.get_ticks_msec() - start >= 10_000)
	await enter({}, "", "ws://%s:%d" % [LOOPBACK, host.websocket_port])


func test_the_answers_to_searches():
	Engine.max_fps = 0
	open({game_id = "game", broadcast_enabled = true})
	var query := "Tandem?1".to_ascii_buffer() + "game".sha256_buffer().slice(0, 16)
	query.resize(384)
	var socket := PacketPeerUDP.new()
	socket.bind(0, LOOPBACK, 1 << 20)
	socket.set_dest_address(LOOPBACK, _first_port)
	var start := Time.get_ticks_msec()
	var answers := 0
	for batch in 100:
		for i in 20:
			socket.put_packet(query)
		await frames(1)
		while socket.get_available_packet_count():
			assert_true(socket.get_packet().size() <= query.size())
			answers += 1
	assert_between(answers, 200, 201 + 200 * (Time.get_ticks_msec() - start) / 1000.0)


func test_the_rooms_that_a_search_lists():
	var socket := PacketPeerUDP.new()
	assert_eq(socket.bind(_first_port, LOOPBACK), OK)
	var seeker := make()
	seeker.begin_search()
	var most := [0]
	var rounds_when_full := [0]
	var answer := func():
		most[0] = maxi(most[0], seeker.get_rooms().size())
		while socket.get_available_packet_count():
			_answer_as_many_rooms(socket, 300)
			rounds_when_full[0] += int(most[0] >= 256)
		return rounds_when_full[0] >= 2
	await until(answer, 60.0)
	assert_eq(most[0], 256)
	assert_eq(seeker.get_rooms()[0].scene, "s".repeat(200))


func _answer_as_many_rooms(socket: PacketPeerUDP, count: int):
	const F := preload("../trust/forgery.gd")
	var query := socket.get_packet()
	socket.set_dest_address(LOOPBACK, socket.get_packet_port())
	var end := 24
	while query[end] >= 0x80:
		end += 1
	for room in count:
		var advert := ["Room", 0, 7777, 0, 1, 8, 0, "s".repeat(201)]
		socket.put_packet(
			F.join(["Tandem!1".to_ascii_buffer(), query.slice(24, end + 1), room, advert])
		)
		OS.delay_usec(200)


func _connect_many(to_port: int, sources: Array, each: int) -> Array:
	var streams := []
	for source in sources:
		for i in each:
			streams.append(StreamPeerTCP.new())
			streams[-1].bind(0, source)
			assert_eq(streams[-1].connect_to_host(LOOPBACK, to_port), OK)
	await frames(1)
	return streams


func _count_open(streams: Array) -> int:
	var is_open := func(stream):
		stream.poll()
		return stream.get_status() in [stream.STATUS_CONNECTING, stream.STATUS_CONNECTED]
	return streams.filter(is_open).size()
