extends NetworkTestCase

const BROADCASTS := true
const LAUNCHER := preload("res://menu/launcher.tscn")


func _add_launcher(game := 0) -> Node:
	own_worlds = true
	var launcher := LAUNCHER.instantiate()
	add_branch().add_child(launcher)
	launcher.session.default_port = port
	launcher.session.bind_address = LOOPBACK
	launcher.get_node("%Game").select(game)
	return launcher


func _press(launcher: Node, button: String):
	launcher.get_node("Menu/Form/" + button).pressed.emit()


func before_each():
	port = free_port()


func test_a_guest_joins_a_host_with_bots_and_returns_to_the_menu():
	var host := _add_launcher()
	var guest := _add_launcher()
	_press(host, "Host")
	_press(guest, "Join")
	var arena: Arena = guest.get_node("Arena")
	await until(func(): return arena.get_players().size() == arena.bots + 2)
	await until(
		func(): return arena.get_players().any(func(player): return player.health < 100), 60
	)
	assert_false(guest.get_node("%Menu").visible)
	host.get_node("Arena/Hud/Network/Rows/Leave").pressed.emit()
	await until(func(): return guest.get_node("%Menu").visible)
	assert_ne(guest.get_node("%Status").text, "")

	_press(guest, "Host")
	_press(host, "Join")
	await until(func(): return host.get_node("Arena").get_players().size() == 6)


func test_the_first_to_start_hosts_and_the_second_joins():
	var launchers := [_add_launcher(1), _add_launcher(1)]
	for launcher in launchers:
		launcher.host_or_join()
	await until(func(): return launchers[1].session.get_players().size() == 2)
	assert_true(launchers[0].session.is_server())


func test_another_game_is_turned_away_with_a_reason():
	_press(_add_launcher(), "Host")
	var guest := _add_launcher(1)
	_press(guest, "Join")
	await until(func(): return guest.get_node("%Menu").visible)
	assert_ne(guest.get_node("%Status").text, "")
	assert_false(guest.has_node("Crates"))


func test_a_port_in_use_is_reported():
	_press(_add_launcher(), "Host")
	var second := _add_launcher()
	allow_error(str(port))
	_press(second, "Host")
	assert_has(second.get_node("%Status").text, "Cannot host on port %d" % port)
	assert_true(second.get_node("%Menu").visible)
