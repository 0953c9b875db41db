extends NetworkTestCase
## The game of docs/existing-games.md plays the same after each step of its port.

const FIXED_FPS := 60
## The game listens on every address.
const BROADCASTS := true
const Keyboard := preload("res://coins/keyboard.gd")
const FAR_AWAY := Vector2(-500, -500)

var host: Node


func open_game(folder: String) -> Node:
	var game: Node = load("res://coins/%s/main.tscn" % folder).instantiate()
	game.get_node("Network").port = port
	game.slime_count = 3
	var branch := add_branch()
	branch.add_child(Keyboard.new())
	branch.add_child(game)
	return game


func join(folder: String) -> Node:
	var game := open_game(folder)
	game.get_node("Menu/Join").pressed.emit()
	await until(func(): return player_of(game, game) != null and not game.get_node("Menu").visible)
	return game


## The player of [param owner_game], as [param game] has it.
func player_of(owner_game: Node, game: Node) -> CharacterBody2D:
	return game.get_node_or_null("Players/%d" % owner_game.multiplayer.get_unique_id())


func names_under(game: Node, path: String) -> Array:
	var names := game.get_node(path).get_children().map(func(node): return str(node.name))
	names.sort()
	return names


func agrees(game: Node) -> bool:
	for path in ["Things", "Players"]:
		if names_under(game, path) != names_under(host, path):
			return false
		for node in host.get_node(path).get_children().filter(func(it): return it is Node2D):
			if game.get_node(host.get_path_to(node)).position.distance_to(node.position) > 0.1:
				return false
	return game.scores == host.scores


## Returns the guest, still in the game.
func play(folder: String) -> Node:
	seed(1)
	own_worlds = true
	port = free_port()
	host = open_game(folder)
	host.get_node("Menu/Host").pressed.emit()
	var guest := await join(folder)
	var things := host.get_node("Things")
	assert_eq(things.get_child_count(), 13)

	await until(func(): return guest.has_node("Things/Slime"))
	var slime: Node2D = guest.get_node("Things/Slime")
	var first_place := slime.position
	await until(func(): return slime.position.distance_to(first_place) > 20)
	things.propagate_call("set_physics_process", [false])

	# A TandemInput reads the keys before any node runs, and then finds the guest's.
	for input in player_of(host, host).find_children("*", "TandemInput"):
		input.process_mode = Node.PROCESS_MODE_DISABLED
	var keyboard: Keyboard = guest.get_parent().get_child(0)
	var start := player_of(host, host).position
	keyboard.direction = Vector2i.RIGHT
	await until(func(): return player_of(guest, host).position.x > start.x + 100)
	keyboard.direction = Vector2i.ZERO
	await until(agrees.bind(guest))
	assert_eq(player_of(host, host).position, start)

	var id := guest.multiplayer.get_unique_id()
	for thing in things.get_children():
		thing.position = FAR_AWAY
	await ticks(2)
	var score: int = host.scores.get(id, 0)
	things.get_child(0).position = player_of(guest, host).position
	await until(func(): return guest.scores.get(id, 0) > score)
	await until(func(): return guest.get_node("News").text == "%d found a coin" % id)

	var press := InputEventAction.new()
	press.action = "ui_accept"
	press.pressed = true
	guest.get_viewport().push_input(press)
	await until(func(): return player_of(guest, host).get_node("Greeting").visible)
	assert_false(player_of(host, host).get_node("Greeting").visible)

	var latecomer := await join(folder)
	await until(agrees.bind(latecomer))
	await until(func(): return player_of(latecomer, guest) != null)
	var path := host.get_path_to(player_of(latecomer, host))
	latecomer.process_mode = Node.PROCESS_MODE_DISABLED
	latecomer.multiplayer.multiplayer_peer.close()
	remove_branch(latecomer.get_parent())
	await until(func(): return not host.has_node(path) and not guest.has_node(path))
	return guest


func test_under_stock_godot():
	api_class = &"SceneMultiplayer"
	await play("0_stock")


func test_with_the_addon_installed():
	await play("0_stock")


func test_in_a_room():
	await play("2_room")
	assert_eq(host.multiplayer.session.get_players().size(), 2)


func test_with_replicas_for_coins_slimes_and_scores():
	await play("3_replicas")


func test_with_players_that_move_themselves():
	var guest := await play("4_players")
	player_of(guest, guest).position = FAR_AWAY * 2
	await until(func(): return player_of(guest, host).position == FAR_AWAY * 2)


func test_with_predicted_players_whom_the_server_overrules():
	var guest := await play("5_prediction")
	var place := player_of(guest, host).position
	player_of(guest, guest).position = FAR_AWAY * 2
	await until(func(): return player_of(guest, guest).position == place)
	assert_eq(player_of(guest, host).position, place)
