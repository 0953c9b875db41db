extends Node
## Bots play one step of the port, and their traffic is counted.
##
## The argument is the trial as JSON, and the figures are printed as JSON after "FIGURES ".

const Keyboard := preload("keyboard.gd")
const Relay := preload("../links/relay.gd")
const WARM_UP_TICKS := 300
## How often a bot looks at the screen and chooses its keys.
const REACTION_TICKS := 10

var _config: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[0])
var _games: Dictionary[Node, Keyboard] = {}
var _relays: Array[Relay] = []
var _next_frame_usec := 0


func _ready() -> void:
	seed(1)
	_add_game(_config.port)
	for i: int in _config.clients:
		var relay := Relay.new()
		add_child(relay)
		_relays.append(relay)
		_add_game(relay.open(_config.link, _config.port))
	await _ticks(WARM_UP_TICKS)
	for game in _games:
		_pin_throttle(game.multiplayer)
	await _ticks(WARM_UP_TICKS)
	print("FIGURES ", JSON.stringify(await _measure()))
	get_tree().quit(0 if _games.keys().all(_has_every_player) else 1)


## Under --fixed-fps each frame has one tick. This ties the frames to the clock, as V-Sync would.
func _process(_delta: float) -> void:
	var frame_usec := roundi(1e6 / Engine.physics_ticks_per_second)
	var now := Time.get_ticks_usec()
	_next_frame_usec = maxi(_next_frame_usec + frame_usec, now - frame_usec)
	OS.delay_usec(maxi(_next_frame_usec - now, 0))


func _physics_process(_delta: float) -> void:
	if not _config.is_still and Engine.get_physics_frames() % REACTION_TICKS == 0:
		for index in _games.size():
			_steer(_games.keys()[index], index)


func _measure() -> Dictionary:
	for relay in _relays:
		relay.bytes_down = 0
		relay.bytes_up = 0
		relay.datagrams = 0
	await _ticks(_config.seconds * Engine.physics_ticks_per_second)
	var figures := {down = 0.0, up = 0.0, datagrams = 0.0}
	for relay in _relays:
		figures.down += relay.bytes_down / _config.seconds / _config.clients
		figures.up += relay.bytes_up / _config.seconds / _config.clients
		figures.datagrams += relay.datagrams / _config.seconds / _config.clients
	return figures


## A viewport gives each peer a physics world of its own.
func _add_branch() -> Node:
	var branch := SubViewport.new()
	branch.own_world_3d = true
	add_child(branch)
	var api: MultiplayerAPI = TandemMultiplayer.new() if _config.addon else SceneMultiplayer.new()
	get_tree().set_multiplayer(api, branch.get_path())
	return branch


## The first is the host.
func _add_game(port: int) -> Node:
	var branch := _add_branch()
	var game: Node = load("res://coins/%s/main.tscn" % _config.folder).instantiate()
	game.slime_count = _config.slimes
	game.get_node("Network").port = port
	_games[game] = Keyboard.new()
	branch.add_child(_games[game])
	branch.add_child(game)
	if _games.size() == 1:
		game.get_node("Network").host()
	else:
		game.get_node("Network").join(Relay.LOOPBACK)
	return game


## Each bot runs for another coin, so that they do not move as one.
func _steer(game: Node, index: int) -> void:
	var player: Node2D = game.get_node_or_null("Players/%d" % game.multiplayer.get_unique_id())
	var coins := game.get_node("Things").find_children("Coin*", "", false, false)
	if player and index < coins.size():
		var way: Vector2 = coins[index].position - player.position
		var direction := way.normalized().round()
		_games[game].direction = Vector2i(direction)
		# Tandem calls _gather() before any node has run, so the keys would be another bot's.
		if player.has_node("PlayerInput"):
			player.get_node("PlayerInput").process_mode = Node.PROCESS_MODE_DISABLED
			player.get_node("PlayerInput").move = direction.normalized()


## ENet discards unreliable packets when the round trip jitters, which would flatter stock Godot.
func _pin_throttle(api: MultiplayerAPI) -> void:
	var enet := api.multiplayer_peer as ENetMultiplayerPeer
	if enet and api.is_server():
		for peer in api.get_peers():
			enet.get_peer(peer).throttle_configure(5000, 32, 0)


func _has_every_player(game: Node) -> bool:
	return game.find_children("*", "CharacterBody2D", true, false).size() == _config.clients + 1


func _ticks(count: int) -> void:
	for i in count:
		await get_tree().physics_frame
