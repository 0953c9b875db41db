extends "room_case.gd"
## Players who lose their link or restart, and come back.

const TcpRelay := preload("tcp_relay.gd")


func before_each():
	override("tandem/timeout_seconds", 2.0)


func test_a_client_whose_link_drops_comes_back_by_itself():
	var host := open({rejoin_seconds = 60, max_players = 3, allow_late_join = false})
	var guest := await enter({player_name = "Ann"})
	var onlooker := await enter()
	var old_id := id(guest)
	host.set_player_data(old_id, "score", 7)
	host.start_game(true)
	var sessions := [host, guest, onlooker]
	var returns := sessions.map(func(session): return record(session.player_rejoined))
	var departures := sessions.map(func(session): return record(session.player_left))

	guest.set_simulation(0, 0, 100)
	await until(func(): return not onlooker.get_player(old_id).connected and not guest.is_client())
	assert_eq(guest.get_status(), TandemSession.STATUS_CONNECTING)
	guest.set_simulation(0, 0, 0)
	await until(func(): return returns.all(func(emissions): return emissions))

	var back := [[id(guest), old_id]]
	assert_eq([returns, departures, story(guest)], [[back, back, back], [[], [], []], ["joined"]])
	for session in sessions:
		var player: Dictionary = session.get_player(id(guest))
		assert_eq([player.uid, player.name, player.connected], [2, "Ann", true])
		assert_eq([player.data, session.get_players().size()], [{score = 7}, 3])


func test_a_websocket_client_comes_back_too():
	var host := open({rejoin_seconds = 60, websocket_port = free_port(), password = "sesame"})
	var relay := TcpRelay.new(host.websocket_port)
	add_child(relay)
	var guest := await enter({}, "sesame", "ws://%s:%d" % [LOOPBACK, relay.port])
	var returns := record(guest.player_rejoined)
	var old_id := id(guest)
	relay.cut()
	await until(func(): return returns, 60.0)
	assert_eq(
		[returns, column(host, "uid"), story(guest)], [[[id(guest), old_id]], [1, 2], ["joined"]]
	)


func test_a_restarted_process_gets_its_slot_and_nobody_else_does():
	var host := open({rejoin_seconds = 60, max_players = 2})
	var first := launch("res://suites/session/guest_process.gd", {port = port, key = "secret"})
	var old_id: int = await first.receive("joined")
	host.set_player_data(old_id, "score", 7)
	first.finish()
	await until(func(): return not host.get_player(old_id).connected)
	await assert_rejected(
		await knock({player_key = "guess"}), TandemSession.REJECT_SERVER_FULL, "full"
	)

	var returns := record(host.player_rejoined)
	var guest := await enter({player_key = "secret"})
	assert_eq(returns, [[id(guest), old_id]])
	assert_eq(guest.get_player(id(guest)).data, {score = 7})


func test_a_restart_that_beats_the_timeout_takes_over():
	var host := open({rejoin_seconds = 60})
	var old := await enter({player_key = "secret"})
	var fresh := await enter({player_key = "secret"})
	await assert_left(old, TandemSession.DISCONNECT_KICKED, "somewhere else")
	assert_eq([column(host, "id"), column(host, "uid")], [[1, id(fresh)], [1, 2]])


func test_a_slot_is_given_up_in_the_end():
	var host := open({rejoin_seconds = 1})
	var guest := await enter()
	var departures := record(host.player_left)
	guest.set_simulation(0, 0, 100)
	await assert_left(guest, TandemSession.DISCONNECT_TIMEOUT, "connection was lost")
	await until(func(): return departures.size() == 1)


func test_a_client_hears_that_the_room_it_returns_to_has_another_version():
	var host := open({rejoin_seconds = 600})
	var guest := await enter()
	guest.set_simulation(0, 0, 100)
	await until(func(): return not guest.is_client())
	host.leave()
	host.game_version = "2"
	host.host(port)
	guest.set_simulation(0, 0, 0)
	await assert_left(guest, TandemSession.DISCONNECT_TIMEOUT, "runs version 2")


func test_leaving_or_being_kicked_holds_nothing():
	var host := open({rejoin_seconds = 600})
	var guests := [await enter(), await enter()]
	guests[0].leave()
	host.kick(id(guests[1]))
	await until(func(): return column(host, "id") == [1])
	await assert_left(guests[1], TandemSession.DISCONNECT_KICKED, "removed")


func test_clearing_the_peer_when_the_link_drops_ends_the_session():
	open({rejoin_seconds = 600})
	var guest := await enter()
	guest.set_simulation(0, 0, 100)
	await until(func(): return not guest.is_client())
	api(guest).multiplayer_peer = null
	await assert_left(guest, TandemSession.DISCONNECT_QUIT, "You left")


func test_attempts_that_fail_at_once_are_a_second_apart():
	var host := open({rejoin_seconds = 600, websocket_port = free_port()})
	var relay := TcpRelay.new(host.websocket_port)
	add_child(relay)
	var guest := await enter({}, "", "ws://%s:%d" % [LOOPBACK, relay.port])
	var spawner := TandemPlayerSpawner.new()
	spawner.scene = preload("pawn.tscn")
	branch_of(guest).add_child(spawner)
	var ghosts := record(api(guest).world.spawned)
	var relay_port: int = relay.port
	relay.free()
	var rude := TCPServer.new()
	rude.listen(relay_port, LOOPBACK)
	var callers := []
	var have_failed := func(count):
		if rude.is_connection_available():
			callers.append(rude.take_connection())
			callers[-1].put_data("HTTP/1.1 503 Busy\r\n\r\n".to_ascii_buffer())
		return callers.size() >= count
	await until(have_failed.bind(1), 60.0)
	var start := Time.get_ticks_msec()
	await until(have_failed.bind(5), 60.0)
	assert_true(Time.get_ticks_msec() - start >= 2000)
	assert_eq(ghosts, [], "it never runs the game by itself meanwhile")


func test_a_forced_disconnect_leaves_no_ghost():
	var host := open()
	var guest := await enter()
	api(host).multiplayer_peer.disconnect_peer(id(guest), true)
	await until(func(): return column(host, "id") == [1])
