extends "room_case.gd"
## Each reason for which a client is turned away or dropped.


func test_another_game_or_version_is_rejected_before_godot_hears_of_it():
	var host := open({game_version = "2"})
	var arrivals := record(api(host).peer_connected)
	var old := await knock({game_version = "1"})
	await assert_rejected(old, TandemSession.REJECT_VERSION_MISMATCH, "version 2")
	var other := await knock({game_id = "chess", game_version = "2"})
	await assert_rejected(other, TandemSession.REJECT_VERSION_MISMATCH, "another game")
	assert_eq(arrivals, [])
	await enter({game_version = "2"})


func test_the_password_must_match():
	open({password = "sesame"})
	for case in [["barley", "is wrong"], ["", "needs a password"]]:
		await assert_rejected(
			await knock({}, case[0]), TandemSession.REJECT_WRONG_PASSWORD, case[1]
		)
	await enter({}, "sesame")


func test_the_host_counts_towards_capacity_unless_dedicated():
	for dedicated in [false, true]:
		var host := open({max_players = 2, dedicated = dedicated})
		var guests := [make(), make(), make()]
		for guest in guests:
			guest.join(address())
		await until(func(): return guests.all(func(guest): return story(guest)))
		assert_eq(host.get_client_count(), 2 if dedicated else 1)
		assert_eq(host.get_max_clients(), host.get_client_count())
		var turned_away := guests.filter(func(guest): return guest.is_local())
		assert_eq(turned_away.size(), 1 if dedicated else 2)
		await assert_rejected(turned_away[0], TandemSession.REJECT_SERVER_FULL, "full")


func test_a_ban_kicks_and_keeps_out_until_lifted():
	var host := open()
	var guest := await enter()
	assert_eq(host.ban(id(guest), "No cheating."), OK)
	await assert_left(guest, TandemSession.DISCONNECT_KICKED, "No cheating.")
	await assert_rejected(await knock(), TandemSession.REJECT_BANNED, "No cheating.")
	host.clear_bans()
	await enter()


func test_a_ban_follows_the_key_to_another_address():
	var host := open({bind_address = "*"})
	host.ban(id(await enter({player_key = "known"})))
	var elsewhere := "[::1]:%d" % port
	await assert_rejected(
		await knock({player_key = "known"}, "", elsewhere), TandemSession.REJECT_BANNED, "banned"
	)
	await enter({}, "", elsewhere)


func test_late_joining_can_be_forbidden():
	var host := open({allow_late_join = false})
	host.start_game()
	await assert_rejected(await knock(), TandemSession.REJECT_GAME_IN_PROGRESS, "started")
	host.return_to_lobby()
	await enter()


func test_the_filter_sees_the_player_and_has_the_last_word():
	var session := open()
	session.admission_filter = func(player: Dictionary) -> String:
		return "That name is taken." if player.name == "Admin" else ""
	var arrivals := record(api(session).peer_connected)
	await assert_rejected(
		await knock({player_name = "Admin"}), TandemSession.REJECT_REFUSED, "taken"
	)
	assert_eq(arrivals, [])
	await enter({player_name = "Ann"})

	var seen := []
	session.admission_filter = seen.append
	expect_error("must take a Dictionary and return a String")
	await assert_rejected(await knock(), TandemSession.REJECT_REFUSED, "could not check")
	assert_eq(seen[0].address, LOOPBACK)


func test_a_filter_may_close_the_room():
	var host := open()
	host.admission_filter = func(_player):
		host.leave()
		return ""
	after(host.set.bind("admission_filter", Callable()))
	await assert_rejected(await knock(), TandemSession.REJECT_UNREACHABLE, "closed the room")


func test_refusing_new_connections_gives_a_reason():
	api(open()).refuse_new_connections = true
	await assert_rejected(await knock(), TandemSession.REJECT_REFUSED, "not taking new players")


func test_a_closed_port_is_unreachable_and_the_next_try_works():
	override("tandem/connect_timeout_seconds", 1.0)
	port = free_port()
	var guest := await knock()
	await assert_rejected(guest, TandemSession.REJECT_UNREACHABLE, "No answer from " + address())
	override("tandem/connect_timeout_seconds", 20.0)
	open()
	assert_eq(guest.join(address()), OK)
	await until(guest.is_client)


func test_leaving_while_connecting_is_a_rejection():
	open()
	var guest := make()
	guest.join(address())
	assert_eq(guest.get_status(), TandemSession.STATUS_CONNECTING)
	guest.leave()
	await assert_rejected(guest, TandemSession.REJECT_REFUSED, "cancelled")


func test_quit_kick_and_shutdown():
	var host := open()
	var guests := [await enter(), await enter(), await enter()]
	var ids := guests.map(id)
	var departures := record(host.player_left)
	guests[0].leave()
	await assert_left(guests[0], TandemSession.DISCONNECT_QUIT, "You left")
	host.kick(ids[1])
	await assert_left(guests[1], TandemSession.DISCONNECT_KICKED, "removed you")
	await until(func(): return departures == [[ids[0]], [ids[1]]])
	host.leave()
	await assert_left(host, TandemSession.DISCONNECT_QUIT, "You left")
	await assert_left(guests[2], TandemSession.DISCONNECT_SERVER_SHUTDOWN, "closed the room")
	assert_true(api(guests[2]).multiplayer_peer is OfflineMultiplayerPeer)


func test_silence_is_a_timeout():
	override("tandem/timeout_seconds", 2.0)
	var host := open()
	var guest := await enter()
	guest.set_simulation(0, 0, 100)
	await assert_left(guest, TandemSession.DISCONNECT_TIMEOUT, "connection was lost")
	await until(func(): return host.get_client_count() == 0)


func test_a_flood_is_a_protocol_violation():
	override("tandem/client_limits/packets_per_second", 50)
	override("tandem/client_limits/queued_bytes", 10_000)
	var host := open({allow_stock_clients = true})
	peer_class = &"ENetMultiplayerPeer"
	var unpaced := (await start_client(add_branch("Stock", SceneMultiplayer.new()))).multiplayer
	var paced := await enter()
	for index in 1000:
		for sender in [unpaced, api(paced)]:
			sender.send_bytes(PackedByteArray([1]), 1)
	await until(func(): return column(host, "id") == [1, id(paced)])
	await frames(30)
	assert_eq(story(paced), ["joined"])


func test_each_mistake_is_named_and_leaves_the_session_usable():
	open()
	var on_steam := {transport = TandemSession.TRANSPORT_STEAM, friends_only = true}
	for case in [
		[{}, port, ERR_CANT_CREATE, "Port %d is already in use." % port],
		[{}, 70000, ERR_INVALID_PARAMETER, "port must be a number"],
		[{max_players = 0}, 0, ERR_INVALID_PARAMETER, "max_players must be"],
		[{rejoin_seconds = NAN}, 0, ERR_INVALID_PARAMETER, "rejoin_seconds must be"],
		[{bind_address = "here"}, 0, ERR_INVALID_PARAMETER, "Invalid bind IP"],
		[{password = "x", allow_stock_clients = true}, 0, ERR_INVALID_PARAMETER, "stock client"],
		[on_steam.merged({lan_only = true}), 0, ERR_INVALID_PARAMETER, "cannot be lan_only"],
		[on_steam.merged({websocket_port = 9}), 0, ERR_INVALID_PARAMETER, "Set a password"],
	]:
		var session := make(case[0])
		expect_error(case[3])
		assert_eq(session.host(case[1]), case[2])
		assert_has(session.get_last_error(), case[3])
		assert_true(session.is_local() and story(session).is_empty())

	var guest := make()
	for case in [
		["", "is empty"], ["a b", "not a host"], ["::1]:5", "not a host"], ["x:y", "port"]
	]:
		expect_error(case[1])
		assert_eq(guest.join(case[0]), ERR_INVALID_PARAMETER)
	assert_eq(guest.join(address()), OK)
	expect_error("Leave it first")
	assert_eq([guest.join(address()), guest.host()], [ERR_ALREADY_IN_USE, ERR_ALREADY_IN_USE])
	await until(guest.is_client)
	assert_eq(story(guest), ["joined"])


func test_c5_every_way_to_write_an_address_joins():
	for case in [
		["::1", " [::1]:%d "],
		["::1", "localhost:%d"],
		[LOOPBACK, "localhost:%d"],
		["*", "[::1]:%d"]
	]:
		open({bind_address = case[0]})
		await enter({}, "", case[1] % port)
	await enter({default_port = port}, "", "::1")
	await enter({default_port = port}, "", " localhost ")


func test_c1_leaving_or_kicking_inside_any_signal():
	for on_host in [true, false]:
		for signal_name in ["joined", "player_joined", "player_changed", "chat_received"]:
			var host := make()
			var guest := make()
			var actor := host if on_host else guest
			Signal(actor, signal_name).connect(func(..._arguments): actor.leave(), CONNECT_ONE_SHOT)
			port = free_port()
			host.host(port)
			if host.is_server():
				guest.join(address())
				await until(func(): return not story(guest).is_empty())
				if guest.is_client():
					guest.set_ready(true)
					guest.send_chat("hello")
				await until(guest.is_local)
				assert_eq(story(guest).count("joined"), story(guest).count("left"))
				assert_eq(story(guest).count("joined") + story(guest).count("rejected"), 1)
			await assert_left(actor, TandemSession.DISCONNECT_QUIT, "You left")

	var kicker := open()
	kicker.player_joined.connect(func(peer, _name): kicker.kick(peer, "Not today."))
	await assert_left(await knock(), TandemSession.DISCONNECT_KICKED, "Not today.")


func test_c1_hosting_from_inside_left():
	var host := open()
	var guest := await enter()
	guest.left.connect(func(_reason, _detail): guest.host(port), CONNECT_ONE_SHOT)
	host.leave()
	await until(guest.is_server)
	await enter()
	assert_eq(guest.get_client_count(), 1)
