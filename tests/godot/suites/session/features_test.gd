extends "room_case.gd"
## Each Cargo feature works, or names itself. `ci/test features` runs this against smaller builds.

const LARGE := 200_000

var _left_out := OS.get_environment("TANDEM_LEFT_OUT").split(" ", false)


func test_a_room_needs_only_sockets():
	if "sockets" in _left_out:
		var session := make()
		port = free_port()
		_assert_missing("sockets", session, session.host.bind(port))
		_assert_missing("sockets", session, session.join.bind(address()))
		_assert_missing("sockets", session, session.join.bind("ws://" + address()))
		assert_eq(TandemPeer.new().create_server(0), ERR_UNAVAILABLE)
		return
	var websocket_port := free_port()
	var host := open({password = "sesame", websocket_port = websocket_port})
	var lines := record(host.chat_received)
	for where in [address(), "ws://%s:%d" % [LOOPBACK, websocket_port]]:
		var guest := await enter({}, "sesame", where)
		guest.send_chat("hello")
		await until(func(): return [id(guest), "hello"] in lines)
	assert_eq(host.get_client_count(), 2)


func test_a_game_without_a_room_needs_no_feature():
	var session := make()
	var lines := record(session.chat_received)
	session.send_chat("alone")
	await until(func(): return not lines.is_empty())
	assert_eq(lines, [[1, "alone"]])


func test_what_is_sent_before_leaving_needs_no_thread():
	if "sockets" in _left_out:
		var session := make()
		_assert_missing("sockets", session, session.host.bind(free_port()))
		return
	var host := open()
	var guest := await enter()
	var packets := record(api(host).peer_packet)
	var bytes := Crypto.new().generate_random_bytes(LARGE)
	api(guest).send_bytes(bytes, 1)
	guest.leave()
	await until(func(): return host.get_client_count() == 0)
	assert_true(packets.size() == 1 and packets[0][1] == bytes)


func test_a_secure_websocket_needs_tls():
	var key := Crypto.new().generate_rsa(2048)
	var certificate := Crypto.new().generate_self_signed_certificate(key)
	var host := make(
		{websocket_port = free_port(), websocket_key = key, websocket_certificate = certificate}
	)
	var url := "wss://%s:%d" % [LOOPBACK, host.websocket_port]
	if "tls" in _left_out:
		var feature := "sockets" if "sockets" in _left_out else "tls"
		_assert_missing(feature, host, host.host.bind(free_port()))
		_assert_missing(feature, host, host.join.bind(url))
		return
	assert_eq(host.host(free_port()), OK)
	await enter({websocket_trusted_certificate = certificate}, "", url)


func test_finding_rooms_needs_search():
	var session := make()
	if "search" not in _left_out:
		assert_eq(session.begin_search(), OK)
		return
	_assert_missing("search", session, session.begin_search)
	if "sockets" not in _left_out:
		var warning := "A search will not find this room. " + _sentence("search")
		expect_error(warning)
		open({broadcast_enabled = true})
		await until(func(): return error_count(warning) == 1)


func test_opening_a_port_needs_upnp():
	if "sockets" in _left_out:
		assert_has(_left_out, "upnp")
		return
	# No router is asked for a room on loopback.
	var host := open({open_port = true})
	await until(host.get_port_error)
	assert_has(host.get_port_error(), _sentence("upnp") if "upnp" in _left_out else "loopback")
	assert_true(host.is_server())


func test_distributed_objects_need_objects():
	var is_missing := "objects" in _left_out
	for type in [
		"TandemAIRepository",
		"TandemClientRepository",
		"TandemConnections",
		"TandemDatagram",
		"TandemObject",
		"TandemServerRepository"
	]:
		if is_missing:
			expect_error("%s: %s" % [type, _sentence("objects")])
		var object: Object = ClassDB.instantiate(type)
		if object is Node:
			add_child(object)
	var schema := TandemSchema.new()
	assert_eq(schema.parse("dclass Door {};"), ERR_UNAVAILABLE if is_missing else OK)
	assert_eq(schema.get_error(), _sentence("objects") if is_missing else "")


func _assert_missing(feature: String, session: TandemSession, attempt: Callable):
	expect_error(_sentence(feature))
	assert_eq(attempt.call(), ERR_UNAVAILABLE)
	assert_eq(session.get_last_error(), _sentence(feature))
	assert_true(session.is_local())


func _sentence(feature: String) -> String:
	return 'This build of Tandem was made without the feature "%s".' % feature
