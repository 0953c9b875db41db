extends "room_case.gd"
## Players, ready, chat, data and figures.


func test_everyone_hears_of_everyone_once():
	var sessions := ["Host", "Ann", "Bob"].map(func(name): return make({player_name = name}))
	var arrivals := sessions.map(func(session): return record(session.player_joined))
	var departures := sessions.map(func(session): return record(session.player_left))
	port = free_port()
	sessions[0].host(port)
	for guest in sessions.slice(1):
		guest.join(address())
		await until(guest.is_client)
	var everyone := sessions.map(func(session): return [id(session), session.player_name])
	await until(func(): return arrivals == [everyone, everyone, everyone])
	assert_eq(column(sessions[2], "uid"), [1, 2, 3])
	assert_eq(column(sessions[0], "address"), ["", LOOPBACK, LOOPBACK])
	assert_false(sessions[1].get_player(1).has("address"))
	assert_eq(sessions[1].get_player(5), {})
	assert_eq(sessions[1].get_current_room_name(), "Host")

	sessions[1].leave()
	await until(func(): return departures[0].size() + departures[2].size() == 2)
	assert_eq(departures[2], [[everyone[1][0]]])
	assert_eq(departures[1].size(), 3)


func test_a_dedicated_server_is_no_player():
	var host := open({dedicated = true})
	var guest := await enter()
	assert_eq([column(host, "id"), column(guest, "id")], [[id(guest)], [id(guest)]])


func test_the_game_starts_when_all_clients_are_ready():
	var host := open()
	var guest := await enter()
	var starts := [record(host.game_started), record(guest.game_started)]
	expect_error("1 of the clients are not ready")
	assert_eq(host.start_game(), ERR_BUSY)
	guest.set_ready(true)
	await until(func(): return guest.get_player(id(guest)).ready)
	assert_eq(host.start_game(), OK)
	await until(guest.is_game_started)
	assert_eq(starts, [[[]], [[]]])

	var latecomer := make()
	var late_starts := record(latecomer.game_started)
	latecomer.join(address())
	await until(func(): return late_starts.size() == 1)

	var returns := record(guest.returned_to_lobby)
	host.return_to_lobby()
	await until(func(): return returns.size() == 1)
	assert_eq(column(guest, "ready"), [false, false, false])
	assert_eq(host.start_game(true), OK)


func test_chat_and_names_are_cleaned_and_stay_text():
	var host := open()
	var guest := await enter({player_name = "\u0007 A\nnn" + "語".repeat(40)})
	assert_eq(host.get_player(id(guest)).name, "A nn" + "語".repeat(14))
	var lines := [record(host.chat_received), record(guest.chat_received)]
	assert_eq(guest.send_chat(" [b]%s\u001b[/b]\n"), OK)
	expect_error("the limit is 200")
	assert_eq(guest.send_chat("é".repeat(101)), ERR_INVALID_PARAMETER)
	guest.player_name = "Bob"
	await until(func(): return guest.get_player(id(guest)).name == "Bob")
	assert_eq(lines, [[[id(guest), "[b]%s[/b]"]], [[id(guest), "[b]%s[/b]"]]])
	expect_error("too many lines")
	assert_has(range(60).map(func(_line): return guest.send_chat("spam")), ERR_BUSY)


func test_player_data_reaches_everyone_and_latecomers():
	var session := open()
	session.player_joined.connect(
		func(peer: int, _name: String) -> void: session.set_player_data(peer, "team", peer % 2)
	)
	var guest := await enter()
	var changes := record(guest.player_changed)
	session.set_player_data(1, "score", {kills = 3, at = Vector3.UP})
	await until(func(): return [1] in changes)
	for peer in [guest, await enter()]:
		assert_eq(peer.get_player(1).data, {score = {kills = 3, at = Vector3.UP}})
		assert_eq(peer.get_player(id(guest)).data, {team = id(guest) % 2})
	session.set_player_data(1, "score", null)
	await until(func(): return guest.get_player(1).data == {})

	for case in [
		[1, self, "cannot be sent"],
		[1, [[self]], "type Object"],
		[1, "x".repeat(9000), "8192"],
		[5, 0, "no player"]
	]:
		expect_error(case[2])
		assert_eq(session.set_player_data(case[0], "key", case[1]), ERR_INVALID_PARAMETER)


func test_a_client_is_told_what_only_the_server_can_do():
	open()
	var guest := await enter()
	expect_error("only the server can do this")
	for call in [
		guest.start_game,
		guest.return_to_lobby,
		guest.kick.bind(1),
		guest.ban.bind(1),
		guest.change_scene.bind("res://runner/main.tscn"),
		guest.set_player_data.bind(1, "score", 9),
	]:
		assert_eq(call.call(), ERR_UNAUTHORIZED, str(call))
	assert_true(guest.is_client())


func test_offline_is_a_server_with_one_player():
	var session := make({player_name = "Solo"})
	var lines := record(session.chat_received)
	assert_true(session.is_local() and session.is_authority() and not session.is_server())
	assert_eq([session.send_chat("hi"), session.set_player_data(1, "score", 1)], [OK, OK])
	assert_eq([session.start_game(), session.is_game_started()], [OK, true])
	assert_eq([column(session, "name"), lines], [["Solo"], [[1, "hi"]]])
	session.leave()
	assert_eq(story(session), [])


func test_the_session_follows_a_peer_that_the_game_made():
	for kind in [&"TandemPeer", &"ENetMultiplayerPeer", &"WebSocketMultiplayerPeer"]:
		peer_class = kind
		var host := make({player_name = "Host"})
		var guest := make({player_name = "Ann"})
		var lines := record(host.chat_received)
		guest.joined.connect(func(_peer): guest.send_chat("first"))
		start_server(branch_of(host))
		await start_client(branch_of(guest))
		assert_true(host.is_server() and guest.is_client())
		await until(func(): return column(guest, "name") == ["Host", "Ann"] and lines.size() == 1)
		host.kick(id(guest), "Out.")
		await assert_left(guest, TandemSession.DISCONNECT_KICKED, "Out.")
		await until(func(): return host.get_client_count() == 0)
		api(host).multiplayer_peer = null
		await assert_left(host, TandemSession.DISCONNECT_QUIT, "You left")


func test_the_figures_follow_the_simulator():
	var host := open()
	var guest := await enter()
	guest.set_simulation(300, 0, 20)
	var bytes := Crypto.new().generate_random_bytes(1000)
	var shown := func():
		api(host).send_bytes(bytes, 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE)
		var stats := guest.get_stats()
		var pings := [stats.rtt_ms, host.get_stats().rtt_ms, guest.get_player(id(guest)).ping_ms]
		return (
			pings.all(func(ping): return 280 <= ping and ping < 450)
			and absf(stats.loss - 0.2) < 0.05
			and stats.bytes_received > 1000
			and host.get_stats().bytes_sent > 1000
			and host.get_stats().upload_rate > stats.download_rate
			and stats.download_rate > 5 * stats.upload_rate
		)
	await until(shown, 60.0)
