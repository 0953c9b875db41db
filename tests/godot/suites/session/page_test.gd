extends "relay_case.gd"
## The way that a web export joins, through the engine's WebSocketPeer.

const PAWN := preload("pawn.tscn")
const PAGE := {act_as_browser = true}

var _start := Time.get_unix_time_from_system()
var _clock: Node3D
var _serial := 0


## The clock's place is the time, and each tick also sends that and a count.
func _physics_process(_delta):
	if is_instance_valid(_clock):
		var now := Time.get_unix_time_from_system()
		_clock.position.x = now - _start
		_serial += 1
		var time := PackedFloat64Array([now]).to_byte_array()
		if _clock.multiplayer.get_peers():
			_clock.multiplayer.send_bytes(PackedInt32Array([_serial]).to_byte_array())
			_clock.multiplayer.send_bytes(time, 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE)


func test_an_address_a_url_and_a_code_all_lead_to_the_room():
	var web_port := free_port()
	var host := await open_with_code({websocket_port = web_port, password = "sesame"})
	var same_project := PAGE.merged({websocket_port = web_port, default_port = port})
	for where in [LOOPBACK, address(), "WS://%s:%d/" % [LOOPBACK, web_port], host.get_join_code()]:
		await assert_talks(await enter(same_project, "sesame", where))
		var intruder := await knock(same_project, "barley", where)
		await assert_rejected(intruder, TandemSession.REJECT_WRONG_PASSWORD, "password is wrong")
	await enter(PAGE, "sesame", "%s:%d" % [LOOPBACK, web_port])
	await until(func(): return column(host, "route").count("relayed") == 1)
	assert_eq(column(host, "address").count(LOOPBACK), 5)


func test_a_page_is_told_why_it_is_refused_or_removed():
	var host := await open_with_code({websocket_port = free_port()})
	for where in [_url(host), host.get_join_code()]:
		var outdated := await knock(PAGE.merged({game_version = "0"}), "", where)
		await assert_rejected(outdated, TandemSession.REJECT_VERSION_MISMATCH, "you have 0")
		var guest := await enter(PAGE, "", where)
		var packets := record(api(guest).peer_packet)
		var bytes := Crypto.new().generate_random_bytes(700_000)
		api(host).send_bytes(bytes, id(guest))
		host.kick(id(guest), "Bye.")
		await assert_left(guest, TandemSession.DISCONNECT_KICKED, "Bye.")
		assert_true(packets == [[1, bytes]])


func test_what_a_page_cannot_reach_has_its_reason():
	override("tandem/connect_timeout_seconds", 1.0)
	open()
	var unreachable := TandemSession.REJECT_UNREACHABLE
	await assert_rejected(await knock(PAGE), unreachable, "needs its websocket_port")
	var closed := "ws://%s:%d/" % [LOOPBACK, free_port()]
	var lost := await knock(PAGE.merged({relay_url = closed}), "", "K7QM2XW9RD")
	await assert_rejected(lost, unreachable, "The relay at %s does not answer." % closed)
	var session := make(PAGE.merged({relay_url = ""}))
	expect_error("cannot join a room on Steam")
	expect_error("cannot search the local network")
	assert_eq([session.join("steam:1"), session.begin_search()], [ERR_UNAVAILABLE, ERR_UNAVAILABLE])


func test_a_page_joins_a_listed_room_by_wss_and_a_certificate_can_be_renewed():
	var files := ["--certificate", "", "--key", ""]
	files[1] = make_folder().path_join("chain.crt")
	files[3] = make_folder().path_join("private.key")
	var old := _certify(files[1], files[3])
	var web_port := free_port()
	relay.kill()
	start_relay(files + ["--web", "%s:%d" % [LOOPBACK, web_port]])
	relay_url += " wss://localhost:%d" % web_port
	var host := await open_with_code({listed = true})
	var session := make(PAGE.merged({websocket_trusted_certificate = old}))
	assert_eq(session.begin_search(), OK)
	await until(func(): return session.get_rooms(), 30.0)
	assert_eq(session.join_room(session.get_rooms()[0]), OK)
	await until(session.is_client, 30.0)

	allow_error("TLS handshake error")
	override("tandem/connect_timeout_seconds", 20.0)
	var renewed := PAGE.merged({websocket_trusted_certificate = _certify(files[1], files[3])})
	await enter(renewed, "", host.get_join_code())
	await assert_talks(session)


func test_a_page_whose_frames_stop_keeps_its_place_on_either_route():
	await _hide_on_either_route({}, {}, 0)


func test_a_page_that_has_timed_out_meanwhile_rejoins():
	var settings := {"tandem/timeout_seconds": 1.5}
	override("tandem/timeout_seconds", 1.5)
	await _hide_on_either_route({rejoin_seconds = 60}, settings, 1)


func _hide_on_either_route(properties: Dictionary, settings: Dictionary, least_rejoins: int):
	var host := await open_with_code(properties.merged({websocket_port = free_port()}))
	var world := api(host).world
	var rejoins := record(host.player_rejoined)
	_clock = world.spawn(PAWN)
	for where in [_url(host), host.get_join_code()]:
		rejoins.clear()
		var arguments := {where = where, relay_url = relay_url, start = _start, seconds = 3}
		var page := launch("res://suites/session/page_process.gd", arguments, true, settings)
		var peer: int = await page.receive("joined")
		var pawn: Node3D = world.spawn(PAWN, peer)
		world.predict(pawn, pawn.step)
		page.post("nodes", [_clock, pawn].map(world.get_net_id))
		await page.receive("hiding")
		await until(func(): return world.get_input(peer) == PackedByteArray([2]), 30.0)
		var obeyed := Time.get_unix_time_from_system()
		obeyed -= await page.receive("back")
		page.post("count", _serial)
		var report: Dictionary = await page.result()
		print("%s: shown after %.2f s, obeyed after %.2f s" % [where, report.shown_after, obeyed])
		assert_eq(report.serials, range(report.serials[0], report.serials[-1] + 1))
		assert_eq(report.endings, [[], []])
		assert_between(report.stale, 0, 4, "unreliable packets of over a second ago")
		assert_true(rejoins.size() >= least_rejoins)


func _url(host: TandemSession) -> String:
	return "ws://%s:%d" % [LOOPBACK, host.websocket_port]


func _certify(chain_file: String, key_file: String) -> X509Certificate:
	var key := Crypto.new().generate_rsa(2048)
	var certificate := Crypto.new().generate_self_signed_certificate(key, "CN=localhost,O=T,C=NL")
	key.save(key_file)
	certificate.save(chain_file)
	return certificate
