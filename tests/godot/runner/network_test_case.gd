class_name NetworkTestCase
extends TestCase
## A suite whose server and clients are branches of one tree, each with its own MultiplayerAPI.
##
## It names Tandem's classes only by string, so that it also loads in a Godot without the addon.

const LOOPBACK := "127.0.0.1"

## Gives each branch made from now on its own 2D and 3D physics world.
var own_worlds := false
## The classes that branches and their connections are made of.
var api_class := &"TandemMultiplayer"
var peer_class := &"TandemPeer"
## Where the last server listens.
var port := 0
## True while the branches are being taken down.
var is_clearing := false

var _branches: Dictionary[NodePath, MultiplayerAPI] = {}


## Returns a loopback port that is free for both UDP and TCP.
static func free_port() -> int:
	for attempt in 100:
		var udp := PacketPeerUDP.new()
		if udp.bind(0, LOOPBACK) == OK:
			if TCPServer.new().listen(udp.get_local_port(), LOOPBACK) == OK:
				return udp.get_local_port()
	push_error("No loopback port is free.")
	return 0


## Returns the root of a new branch, which is offline. Its `multiplayer` is its own API.
func add_branch(label := "Peer", api: MultiplayerAPI = null) -> Node:
	var branch := Node.new()
	if own_worlds:
		branch.free()
		var viewport := SubViewport.new()
		viewport.own_world_3d = true
		branch = viewport
	branch.name = label
	add_child(branch, true)
	_branches[branch.get_path()] = api if api else ClassDB.instantiate(api_class)
	get_tree().set_multiplayer(_branches[branch.get_path()], branch.get_path())
	return branch


## Returns a [member peer_class] that listens on a free port, which becomes [member port].
func make_server_peer() -> MultiplayerPeer:
	var peer: MultiplayerPeer = ClassDB.instantiate(peer_class)
	port = free_port()
	if peer is WebSocketMultiplayerPeer:
		_require(peer.call(&"create_server", port, LOOPBACK), "create_server")
	else:
		peer.call(&"set_bind_ip", LOOPBACK)
		_require(peer.call(&"create_server", port), "create_server")
	return peer


## Returns a [member peer_class] that is connecting to [member port].
func make_client_peer() -> MultiplayerPeer:
	var peer: MultiplayerPeer = ClassDB.instantiate(peer_class)
	if peer is WebSocketMultiplayerPeer:
		_require(peer.call(&"create_client", "ws://%s:%d" % [LOOPBACK, port]), "create_client")
	else:
		_require(peer.call(&"create_client", LOOPBACK, port), "create_client")
	return peer


## Makes [param branch], or a new one, a server by setting its `multiplayer_peer`.
func start_server(branch: Node = null) -> Node:
	branch = branch if branch else add_branch("Server")
	branch.multiplayer.multiplayer_peer = make_server_peer()
	return branch


## Connects [param branch], or a new one, to [member port], and waits until both sides know.
func start_client(branch: Node = null) -> Node:
	branch = branch if branch else add_branch("Client")
	branch.multiplayer.multiplayer_peer = make_client_peer()
	await until(_is_connected.bind(branch.multiplayer), 20.0, "connecting")
	return branch


## As [method start_server], through `session.host()`.
func host_session(branch: Node = null) -> Node:
	branch = branch if branch else add_branch("Server")
	var session: Object = branch.multiplayer.get(&"session")
	port = free_port()
	session.set(&"bind_address", LOOPBACK)
	session.set(&"broadcast_enabled", false)
	_require(session.call(&"host", port), "host")
	return branch


## As [method start_client], through `session.join()`.
func join_session(branch: Node = null) -> Node:
	branch = branch if branch else add_branch("Client")
	var session: Object = branch.multiplayer.get(&"session")
	var joined := record(Signal(session, &"joined"))
	var api := branch.multiplayer
	_require(session.call(&"join", "%s:%d" % [LOOPBACK, port]), "join")
	await until(func() -> bool: return joined and _is_connected(api), 20.0, "joining")
	return branch


func clean_up() -> void:
	super()
	remove_branches()


## Frees one branch and its API, as if its game had ended. No signal reaches the test.
func remove_branch(branch: Node) -> void:
	var path := branch.get_path()
	var api := _branches[path]
	for source: Variant in [api, api.get(&"session"), api.get(&"world")]:
		if source:
			_disconnect_test(source)
	branch.free()
	_branches.erase(path)
	_hang_up(api)
	get_tree().set_multiplayer(null, path)


## Frees all children and closes all connections, without a signal reaching the test.
func remove_branches() -> void:
	is_clearing = true
	for api: MultiplayerAPI in _branches.values() + [get_tree().get_multiplayer()]:
		for source: Variant in [api, api.get(&"session"), api.get(&"world")]:
			if source:
				_disconnect_test(source)
	for child in get_children():
		child.free()
	for path in _branches:
		_hang_up(_branches[path])
		get_tree().set_multiplayer(null, path)
	if not get_tree().get_multiplayer().multiplayer_peer is OfflineMultiplayerPeer:
		_hang_up(get_tree().get_multiplayer())
		get_tree().get_multiplayer().multiplayer_peer = OfflineMultiplayerPeer.new()
	_branches.clear()
	is_clearing = false


func _is_connected(client: MultiplayerAPI) -> bool:
	if 1 not in client.get_peers():
		return false
	# The server may be in another process.
	var servers := _branches.values().filter(_is_serving)
	var id := client.get_unique_id()
	return (
		servers.is_empty()
		or servers.any(func(server: MultiplayerAPI) -> bool: return id in server.get_peers())
	)


func _is_serving(api: MultiplayerAPI) -> bool:
	var peer := api.multiplayer_peer
	if peer == null or peer is OfflineMultiplayerPeer:
		return false
	return peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED and api.is_server()


func _hang_up(api: MultiplayerAPI) -> void:
	var peer := api.multiplayer_peer
	api.multiplayer_peer = null
	if peer:
		peer.close()


## A test's lambda that holds the API it listens to would keep it alive for good.
func _disconnect_test(source: Object) -> void:
	for description in source.get_signal_list():
		for connection in source.get_signal_connection_list(description.name):
			var listener: Object = connection.callable.get_object()
			if listener == self or listener is GDScript:
				source.disconnect(description.name, connection.callable)


func _require(error: Error, action: String) -> void:
	if error != OK:
		fail("%s returned: %s" % [action, error_string(error)])
		is_stuck = true


## Sends the action as the engine does a key: before the next frame's ticks.
func send_action(action: StringName, pressed: bool) -> void:
	var event := InputEventAction.new()
	event.action = action
	event.pressed = pressed
	Input.parse_input_event(event)
	await until(func() -> bool: return Input.is_action_pressed(action) == pressed)
