extends Node
## Plays one side of the tutorial's game, and says "pilot: done" once it has seen what it should.
##
## The arguments are "host" or "join", the part ("player", "visitor" or "panic"), and a port.
## It names no class of Tandem's, because the visitor has none.

var _heard: Array[String] = []


func _ready() -> void:
	var arguments := OS.get_cmdline_user_args()
	var port := int(arguments[2])
	WebRoom.heard.connect(func(_peer: int, text: String) -> void: _heard.append(text))
	await get_tree().process_frame
	await call("_%s_%s" % [arguments[0], arguments[1]], port)
	print("pilot: done")
	get_tree().quit()


## Under broken_clock.c, and with no guest: the poll of some frame panics.
func _host_panic(port: int) -> void:
	_stay_on_loopback(port)
	OS.set_environment("BREAK_THE_CLOCK", "1")
	await _until(func() -> bool: return Engine.get_process_frames() > 10)
	multiplayer.session.host()
	await _until(multiplayer.session.is_server)


func _host_player(port: int) -> void:
	_stay_on_loopback(port)
	get_tree().current_scene.get_node("Menu/Host").pressed.emit()
	print("pilot: hosting")
	await _until(func() -> bool: return _players().size() == 2)
	var guest := _player(multiplayer.get_peers()[0])
	await _until(func() -> bool: return _health(1) < 100 and guest.position.x > 2)
	WebRoom.say.rpc("seen")
	await _until(func() -> bool: return multiplayer.get_peers().is_empty())


func _join_player(port: int) -> void:
	_stay_on_loopback(port)
	get_tree().current_scene.get_node("Menu/Join").pressed.emit()
	await _until(func() -> bool: return _players().size() == 2)
	# The spawn points face each other, so there is no need to aim.
	while _health(1) == 100:
		for pressed: bool in [true, false]:
			_act(&"fire", pressed)
			await get_tree().create_timer(0.1).timeout
	_act(&"right", true)
	await _until(func() -> bool: return _player(multiplayer.get_unique_id()).position.x > 3)
	_act(&"right", false)
	await _until(func() -> bool: return "seen" in _heard)
	multiplayer.session.leave()


func _host_visitor(port: int) -> void:
	_stay_on_loopback(port)
	WebRoom.host(port)
	print("pilot: hosting")
	await _until(func() -> bool: return "hello" in _heard)
	WebRoom.say.rpc("%d players" % multiplayer.session.get_players().size())
	await _until(func() -> bool: return multiplayer.get_peers().is_empty())


func _join_visitor(port: int) -> void:
	if ClassDB.class_exists("TandemMultiplayer") or not multiplayer is SceneMultiplayer:
		push_error("The visitor has Tandem's library.")
	for file: String in ["lobby/lobby.tscn", "objects/grid_object.gd", "objects/schema_loader.gd"]:
		if not ResourceLoader.exists("res://addons/tandem/" + file):
			push_error("The export lacks the addon's %s." % file)
	WebRoom.join_as_stock_client("ws://127.0.0.1:%d" % port)
	await multiplayer.connected_to_server
	WebRoom.say.rpc_id(1, "hello")
	await _until(func() -> bool: return "2 players" in _heard)
	multiplayer.multiplayer_peer.close()


func _stay_on_loopback(port: int) -> void:
	multiplayer.session.default_port = port
	multiplayer.session.bind_address = "127.0.0.1"
	multiplayer.session.broadcast_enabled = false


func _players() -> Array[Node]:
	return get_tree().current_scene.find_children("*", "CharacterBody3D", false, false)


func _player(peer: int) -> CharacterBody3D:
	return get_tree().current_scene.get_node(str(peer))


func _health(peer: int) -> int:
	return _player(peer).get_node("Health").points


func _act(action: StringName, pressed: bool) -> void:
	var event := InputEventAction.new()
	event.action = action
	event.pressed = pressed
	Input.parse_input_event(event)


func _until(condition: Callable) -> void:
	while not condition.call():
		await get_tree().process_frame
