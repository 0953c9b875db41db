extends NetworkTestCase

const BROADCASTS := true
const LAUNCHER := preload("res://menu/launcher.tscn")


func _add_launcher(game := 0) -> Node:
	own_worlds = true
	var branch := add_branch()
	branch.multiplayer.session.default_port = port
	branch.multiplayer.session.bind_address = LOOPBACK
	var launcher := LAUNCHER.instantiate()
	branch.add_child(launcher)
	launcher.get_node("%Game").item_selected.emit(game)
	return launcher


func _find(launcher: Node, path: String) -> Control:
	return launcher.get_node("%Lobby").get_child(0, true).get_node("%" + path)


func before_each():
	port = free_port()


func test_arena_starts_from_the_lobby_and_returns_to_it():
	var host := _add_launcher()
	var guest := _add_launcher()
	_find(host, "Menu/%Create").pressed.emit()
	await until(func(): return _find(guest, "Menu/%Rooms").get_child_count() == 1)
	_find(guest, "Menu/%Rooms").get_child(0)._pressed()
	await until(guest.session.is_client)
	_find(guest, "Room/%Ready").button_pressed = true
	await until(func(): return host.session.get_players()[1].ready)
	_find(host, "Room/%Start").pressed.emit()

	await until(guest.has_node.bind("Arena"))
	var arena: Arena = guest.get_node("Arena")
	await until(func(): return arena.get_players().size() == arena.bots + 2)
	await until(
		func(): return arena.get_players().any(func(player): return player.health < 100), 60
	)
	assert_false(guest.get_node("%Menu").visible)
	host.get_node("Arena/Hud/Network/Rows/Leave").pressed.emit()
	await until(_find(guest, "Menu").is_visible_in_tree)
	assert_eq(_find(guest, "Message").text, "The host closed the room.")

	guest.play()
	host.play()
	await until(host.has_node.bind("Arena"))
	await until(func(): return host.get_node("Arena").get_players().size() == 6)
	assert_true(guest.session.is_server())


func test_the_first_to_start_hosts_and_the_second_joins():
	var launchers := [_add_launcher(1), _add_launcher(1)]
	for launcher in launchers:
		launcher.play()
	await until(func(): return launchers[1].session.get_players().size() == 2)
	assert_true(launchers[0].session.is_server())


func test_the_relay_is_taken_from_the_command_line_in_both_spellings():
	var option: Callable = preload("res://menu/launcher.gd").option
	for arguments in [["arena", "--relay", "udp://a:1"], ["--relay=udp://a:1", "--play"]]:
		assert_eq(option.call(arguments, "--relay", "own"), "udp://a:1")
	for arguments in [[], ["--relay"], ["--relays=udp://a:1"]]:
		assert_eq(option.call(arguments, "--relay", "own"), "own")


func test_another_game_is_turned_away_with_a_reason():
	_add_launcher().play()
	var guest := _add_launcher(1)
	guest.play()
	await until(func(): return _find(guest, "Message").text == "This room is for another game.")
	assert_false(guest.has_node("Crates"))
