extends NetworkTestCase
## The tutorial's two buttons make a game, over real sockets.

const MAIN := preload("game/main.tscn")


func open_game() -> Node:
	var game := MAIN.instantiate()
	add_branch().add_child(game)
	game.session.default_port = port
	game.session.bind_address = LOOPBACK
	game.session.broadcast_enabled = false
	return game


func players_of(game: Node) -> Array:
	return game.find_children("*", "CharacterBody3D", false, false)


func test_both_see_two_players_each_through_its_own_camera():
	own_worlds = true
	port = free_port()
	var host := open_game()
	var guest := open_game()
	await until(func(): return players_of(host).size() == 1 and players_of(guest).size() == 1)
	var session: TandemSession = guest.session
	session.set_simulation(75, 10, 1)
	host.get_node("Menu/Host").pressed.emit()
	guest.get_node("Menu/Join").pressed.emit()
	await until(func(): return players_of(host).size() == 2 and players_of(guest).size() == 2)
	for game in [host, guest]:
		var camera: Camera3D = game.get_viewport().get_camera_3d()
		assert_eq(camera.get_parent().name, StringName(str(game.multiplayer.get_unique_id())))
		assert_false(game.get_node("Menu").visible)
	host.session.leave()
	await until(func(): return guest.get_node("Menu").visible and players_of(guest).size() == 1)
