extends "room_case.gd"
## The session's numbers, defaults and dictionaries, as scripts rely on them.


func test_the_reasons_are_numbered_from_one():
	var rejections := "VERSION_MISMATCH SCENE_MISMATCH SERVER_FULL WRONG_PASSWORD BANNED "
	rejections += "GAME_IN_PROGRESS UNREACHABLE REFUSED"
	var disconnections := "QUIT TIMEOUT KICKED PROTOCOL_VIOLATION SERVER_SHUTDOWN"
	for group in [["REJECT_", rejections], ["DISCONNECT_", disconnections]]:
		var numbers := Array(group[1].split(" ")).map(
			func(word): return ClassDB.class_get_integer_constant("TandemSession", group[0] + word)
		)
		assert_eq(numbers, range(1, numbers.size() + 1))


func test_each_property_takes_its_default_from_its_setting():
	# The default, and another value.
	var cases := {
		room_name = ["", "Attic"],
		max_players = [32, 5],
		dedicated = [false, true],
		bind_address = ["*", "::1"],
		websocket_port = [-1, 8080],
		transport = [TandemSession.TRANSPORT_ENET, TandemSession.TRANSPORT_STEAM],
		lan_only = [false, true],
		friends_only = [false, true],
		allow_late_join = [true, false],
		rejoin_seconds = [0.0, 9.5],
		allow_stock_clients = [false, true],
		player_name = ["Player", "Ann"],
		game_id = [ProjectSettings.get_setting("application/config/name"), "chess"],
		game_version = [ProjectSettings.get_setting("application/config/version"), "3"],
		default_port = [7777, 4242],
		broadcast_enabled = [true, false],
		open_port = [false, true],
	}
	var plain := TandemMultiplayer.new().session
	for key in cases:
		override("tandem/" + key, cases[key][1])
	var configured := TandemMultiplayer.new().session
	for key in cases:
		assert_eq([plain.get(key), configured.get(key)], cases[key], key)
	assert_eq([plain.player_key.length(), plain.player_key == configured.player_key], [32, false])


func test_status_and_players_on_each_side():
	var host := open()
	var guest := make()
	var joins := [record(guest.joined)]
	guest.join(address())
	assert_eq(_state(guest), [TandemSession.STATUS_CONNECTING, false, false, false, false])
	await until(guest.is_client)
	assert_eq(_state(guest), [TandemSession.STATUS_CLIENT, false, true, false, false])
	assert_eq(_state(host), [TandemSession.STATUS_SERVER, false, false, true, true])
	assert_eq([joins, guest.get_client_count(), guest.get_max_clients()], [[[[id(guest)]]], 1, 31])

	var keys := [
		"id", "uid", "name", "ready", "loaded", "connected", "ping_ms", "online_id", "route", "data"
	]
	assert_eq(guest.get_player(1).keys(), keys)
	var player := host.get_player(id(guest))
	assert_eq(player.keys(), keys + ["address", "port"])
	assert_eq([player.online_id, player.port], [0, api(guest).multiplayer_peer.get_local_port()])
	assert_eq(
		guest.get_stats().keys(),
		[
			"bytes_sent",
			"bytes_received",
			"upload_rate",
			"download_rate",
			"rtt_ms",
			"loss",
			"malformed_packets"
		]
	)
	api(guest).multiplayer_peer.close()
	assert_eq(_state(guest), [TandemSession.STATUS_LOCAL, true, false, false, true])
	await assert_left(guest, TandemSession.DISCONNECT_QUIT, "You left")


func test_a_peer_of_the_games_own_that_closes_ends_in_one_signal():
	peer_class = &"WebSocketMultiplayerPeer"
	var server := start_server()
	var guest := make()
	await start_client(branch_of(guest))
	expect_error("only a room made with session.host()")
	assert_eq(server.multiplayer.session.ban(id(guest)), ERR_UNAVAILABLE)
	server.multiplayer.multiplayer_peer.close()
	await assert_left(guest, TandemSession.DISCONNECT_SERVER_SHUTDOWN, "has ended")

	var late := make()
	api(late).multiplayer_peer = make_client_peer()
	await until(func(): return story(late))
	await assert_rejected(late, TandemSession.REJECT_UNREACHABLE, "could not be reached")


func test_the_server_cleans_or_ignores_what_no_honest_client_sends():
	var host := open()
	var guest := await enter()
	var lines := record(host.chat_received)
	# The mark, the session's topic, and a line of chat.
	var start := "d75a9e31c40bf286 01 02"
	for line in ["02 fffe", "c901" + "61".repeat(201), "01 07", "04 611b0a62"]:
		api(guest).send_bytes((start + line).replace(" ", "").hex_decode(), 1)
	await until(func(): return lines)
	assert_eq(lines, [[id(guest), "a b"]])


func _state(session: TandemSession) -> Array:
	var questions := [session.is_local, session.is_client, session.is_server, session.is_authority]
	return [session.get_status()] + questions.map(func(question): return question.call())
