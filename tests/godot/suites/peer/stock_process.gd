extends NetworkTestCase
## Plays with stock ENet in a Godot that lacks the addon: echoes packets and calls.

const Echo := preload("echo.gd")


func run(arguments):
	api_class = &"SceneMultiplayer"
	peer_class = arguments.get("peer_class", &"ENetMultiplayerPeer")
	var branch := add_branch()
	branch.add_child(Echo.new())
	var api := branch.multiplayer
	api.peer_packet.connect(func(from, bytes): api.send_bytes(bytes, from))
	var gone := record(api.peer_disconnected)
	if arguments.has("port"):
		port = arguments.port
		await start_client(branch)
	else:
		start_server(branch)
		parent.post("port", port)
	await until(func(): return not gone.is_empty(), 60.0)
	return ClassDB.class_exists(&"TandemPeer")
