extends "room_case.gd"
## A client that loses its server does not become the server of the level that it is in.

const Level := preload("former_level.gd")
const PAWN := preload("pawn.tscn")
const SCENE := "res://suites/session/level.tscn"


func test_no_server_code_runs_after_the_host_leaves_or_kicks():
	for end in [func(host, _peer): host.leave(), func(host, peer): host.kick(peer)]:
		var host := open()
		var guest := await enter()
		var own_id := id(guest)
		var level := _add_level(branch_of(guest))
		var seen := []
		guest.left.connect(func(_why, _detail): seen.append(level.multiplayer.is_server()))
		end.call(host, own_id)
		await until(guest.is_local)
		await _assert_no_server(level)
		assert_eq([seen, id(guest)], [[false], own_id])
		assert_true(api(guest).multiplayer_peer is OfflineMultiplayerPeer)


func test_none_runs_during_attempts_to_rejoin_or_after_the_last():
	override("tandem/timeout_seconds", 1.0)
	override("tandem/connect_timeout_seconds", 1.0)
	open({rejoin_seconds = 3})
	var guest := await enter()
	var level := _add_level(branch_of(guest))
	guest.set_simulation(0, 0, 100)
	await until(guest.is_local, 60.0)
	await _assert_no_server(level)


func test_none_runs_after_the_end_of_a_peer_that_the_game_made():
	allow_error("The multiplayer instance isn't currently active")
	for type in [&"TandemPeer", &"ENetMultiplayerPeer", &"WebSocketMultiplayerPeer"]:
		for is_kicked in [false, true]:
			peer_class = type
			var server := start_server()
			var client := await start_client()
			var session: TandemSession = client.multiplayer.session
			var level := _add_level(client)
			await until(func(): return session.get_players().size() == 2)
			if is_kicked:
				server.multiplayer.session.kick(client.multiplayer.get_unique_id())
			else:
				server.multiplayer.multiplayer_peer.close()
			await until(session.is_local)
			await _assert_no_server(level)
			session.leave()
			await _assert_server(level)
			remove_branches()


func test_nothing_is_sent_to_a_stock_connection_that_is_closing():
	for type in [&"WebSocketMultiplayerPeer", &"ENetMultiplayerPeer"]:
		peer_class = type
		var server := start_server().multiplayer
		var client := (await start_client()).multiplayer
		server.multiplayer_peer.disconnect_peer(client.get_unique_id())
		assert_eq(server.send_bytes(PackedByteArray([1]), client.get_unique_id()), OK)
		await until(func(): return server.get_peers().is_empty())
		remove_branches()


func test_a_call_to_the_server_does_not_run_here():
	var level := await _strand()
	var text := "Cannot call the RPC save: the connection to the server has ended"
	expect_error(text)
	assert_eq(level.rpc_id(1, &"save"), ERR_CONNECTION_ERROR)
	assert_eq(level.rpc(&"save"), ERR_CONNECTION_ERROR)
	assert_eq([level.served, error_count(text)], [[], 1])


func test_leaving_hosting_or_setting_a_peer_makes_it_a_server():
	var steps := [
		func(api): api.session.leave(),
		func(api): api.session.host(free_port()),
		func(api): api.multiplayer_peer = OfflineMultiplayerPeer.new(),
		func(api): api.multiplayer_peer = make_server_peer(),
	]
	for step in steps:
		var level := await _strand()
		step.call(level.multiplayer)
		await _assert_server(level)


func test_it_may_leave_from_the_signals_of_the_end():
	for signal_name in ["left", "server_disconnected"]:
		var host := open()
		var guest := await enter()
		var level := _add_level(branch_of(guest))
		if signal_name == "left":
			guest.left.connect(guest.leave.unbind(2), CONNECT_ONE_SHOT)
		else:
			api(guest).server_disconnected.connect(guest.leave, CONNECT_ONE_SHOT)
		host.leave()
		await until(guest.is_local)
		await _assert_server(level)
		assert_eq(story(guest).count("left"), 1)


func test_an_end_that_the_game_asks_for_leaves_it_a_server():
	open()
	for end in [func(api): api.session.leave(), func(api): api.multiplayer_peer.close()]:
		var guest := await enter()
		var level := _add_level(branch_of(guest))
		end.call(api(guest))
		await until(func(): return api(guest).multiplayer_peer is OfflineMultiplayerPeer)
		await _assert_server(level)


func test_a_join_that_fails_changes_nothing():
	var level := await _strand()
	open({password = "sesame"})
	var former: TandemSession = level.multiplayer.session
	former.join(address(), "guess")
	await until(func(): return "rejected" in story(former), 40.0)
	await _assert_no_server(level)

	var newcomer := await knock({}, "guess")
	assert_true(api(newcomer).is_server() and newcomer.is_authority())


func test_the_next_scene_has_a_server_from_its_first_line_and_the_old_one_never():
	for is_changed_by_session in [false, true]:
		var host := open()
		var session: TandemSession = multiplayer.session
		var level := _make_level()
		var served := level.served
		session.join(address())
		await until(session.is_client)
		_make_current(level)
		host.leave()
		await until(session.is_local)
		await _assert_no_server(level)

		if is_changed_by_session:
			var loads := record(session.scene_loaded)
			assert_eq(session.change_scene(SCENE), OK)
			await get_tree().scene_changed
			await until(func(): return loads)
			assert_true(multiplayer.is_server())
		else:
			var next := _make_level()
			get_tree().change_scene_to_node(next)
			await get_tree().scene_changed
			assert_eq(next.served.slice(0, 1), ["enter"])
			await _assert_server(next)
		assert_eq(served, [])
		get_tree().unload_current_scene()


func test_a_scene_that_the_server_named_last_is_still_the_servers():
	var host := open()
	var guest := await enter()
	host.change_scene(SCENE)
	await until(func(): return branch_of(guest).has_node("Level"))
	host.change_scene(SCENE)
	host.leave()
	await until(guest.is_local)
	await ticks(5)
	assert_false(api(guest).is_server())
	branch_of(guest).get_node("Level").free()
	assert_true(api(guest).is_server())


func _make_level() -> Level:
	var level := Level.new()
	level.name = "Played"
	var spawner := TandemPlayerSpawner.new()
	spawner.scene = PAWN
	level.add_child(spawner)
	return level


func _add_level(branch: Node) -> Level:
	var level := _make_level()
	branch.add_child(level)
	return level


## Beside the runner, which a change of scene would otherwise free.
func _make_current(level: Node):
	get_tree().root.add_child(level)
	get_tree().current_scene = level


func _strand() -> Level:
	var host := open()
	var guest := await enter()
	var level := _add_level(branch_of(guest))
	host.leave()
	await until(guest.is_local)
	return level


func _assert_no_server(level: Level):
	await ticks(5)
	assert_eq(level.served, [])
	assert_false(level.has_node("1"), "the spawner made a player for the host")
	assert_false(level.multiplayer.session.is_authority())


func _assert_server(level: Level):
	assert_true(level.multiplayer.is_server() and level.multiplayer.session.is_authority())
	await until(func(): return "tick" in level.served and level.has_node("1"))
