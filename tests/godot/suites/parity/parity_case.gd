extends NetworkTestCase
## Plays a scenario under stock Godot and under Tandem, and requires equal traces.
##
## A trace lists, for each peer, the signals, calls and return values that it saw, with peer ids
## replaced by names. Scenarios say how many events they wait for, so none can pass by being empty.

const Tap := preload("tap.gd")
const STOCK := &"SceneMultiplayer"
const TANDEM := &"TandemMultiplayer"
const ENET := &"ENetMultiplayerPeer"
const WEBSOCKET := &"WebSocketMultiplayerPeer"
const OURS := &"TandemPeer"
## The server's API and peer, then the clients'. The first of each group is the reference.
const SETUPS := [
	[
		[STOCK, ENET, STOCK, ENET],
		[TANDEM, ENET, TANDEM, ENET],
		[TANDEM, OURS, TANDEM, OURS],
		[STOCK, OURS, STOCK, OURS],
		[TANDEM, OURS, STOCK, ENET],
		[STOCK, ENET, TANDEM, OURS],
	],
	[[STOCK, WEBSOCKET, STOCK, WEBSOCKET], [TANDEM, WEBSOCKET, TANDEM, WEBSOCKET]],
]
const SIGNALS := [
	"peer_connected",
	"peer_disconnected",
	"connected_to_server",
	"connection_failed",
	"server_disconnected",
	"peer_authenticating",
	"peer_authentication_failed",
	"peer_packet",
]

## The branches of the run in progress.
var server: Node
var ann: Node
var bob: Node
## Set by a scenario to see its packets; [member taps] then has one for each branch's name.
var tapped := false
var taps := {}

var _setup: Array
var _trace := {}
var _names := {}
var _heard := 0
var _awaited := 0


func compare(scenario: Callable) -> void:
	for group in SETUPS:
		var reference := await _play(scenario, group[0])
		for setup in group.slice(1):
			var trace := await _play(scenario, setup)
			assert_eq(trace.keys(), reference.keys(), str(setup))
			for peer in reference:
				_assert_same(trace[peer], reference[peer], "%s under %s" % [peer, setup])


## Connects the server, Ann and Bob, in that order.
func connect_all() -> void:
	open(server)
	open(ann)
	await hear(3)
	open(bob)
	await hear(5 if api(server).server_relay and api(server).get_peers() else 3)


## Starts [param branch] serving or connecting.
func open(branch: Node) -> void:
	peer_class = _setup[1 if branch == server else 3]
	var peer := make_server_peer() if branch == server else make_client_peer()
	if peer is ENetMultiplayerPeer:
		peer.peer_connected.connect(_pin_throttle.bind(peer.get_instance_id()))
	if tapped:
		peer = Tap.new(peer)
		taps[branch.name] = peer
	branch.multiplayer.multiplayer_peer = peer


## The API without a static type, since SceneMultiplayer's members are not MultiplayerAPI's.
func api(branch: Node) -> Variant:
	return branch.multiplayer


func id(branch: Node) -> int:
	return branch.multiplayer.get_unique_id()


func relays_for_stock_enet() -> bool:
	return _setup[1] == OURS and _setup[3] == ENET


func uses_websocket() -> bool:
	return _setup[1] == WEBSOCKET


## Adds a value to the trace of the branch that holds [param node].
func note(node: Node, what: String, value: Variant = null) -> void:
	_trace[str(get_path_to(node).get_name(0))].append([what, value])


## As [method note], for something that arrives and that [method hear] counts.
func event(node: Node, what: String, value: Variant = null) -> void:
	_heard += 1
	note(node, what, [value, node.multiplayer.get_remote_sender_id()])


## Waits for [param count] more events, and requires that no others come with them.
func hear(count: int) -> void:
	_awaited += count
	await until(func(): return _heard >= _awaited, 20.0, "%s: %s" % [_setup, _trace])
	await frames(5)
	if not assert_eq(_heard, _awaited, str(_setup)):
		print(_trace)
		is_stuck = true


## Calls [param action], which must log [param text], and notes what it returned.
func refused(branch: Node, text: String, action: Callable) -> void:
	allow_error(text)
	var before := error_count(text)
	note(branch, text, await action.call())
	await until(func(): return error_count(text) > before, 20.0, "%s: %s" % [_setup, text])


func _play(scenario: Callable, setup: Array) -> Dictionary:
	_setup = setup
	_trace = {}
	_names = {}
	_heard = 0
	_awaited = 0
	server = _add_traced("Server", setup[0])
	ann = _add_traced("Ann", setup[2])
	bob = _add_traced("Bob", setup[2])
	await scenario.call()
	await hear(0)
	var trace := _trace.duplicate(true)
	remove_branches()
	taps.clear()
	for peer in trace:
		trace[peer] = _anonymous(trace[peer])
	return trace


func _add_traced(label: String, type: StringName) -> Node:
	var branch := add_branch(label, ClassDB.instantiate(type))
	_trace[label] = []
	for name in SIGNALS:
		branch.multiplayer.connect(name, _on_signal.bind(branch, name))
	return branch


func _on_signal(...arguments: Array) -> void:
	var what: String = arguments.pop_back()
	var branch: Node = arguments.pop_back()
	event(
		branch,
		what,
		[arguments, Array(branch.multiplayer.get_peers())] if _has_peer(branch) else []
	)
	if what in ["peer_connected", "peer_authenticating"] and arguments[0] != 1:
		_names.get_or_add(arguments[0], "client %d" % _names.size())


func _has_peer(branch: Node) -> bool:
	return branch.multiplayer.multiplayer_peer != null


func _anonymous(value: Variant) -> Variant:
	if value is Array or value is PackedInt32Array:
		return Array(value).map(_anonymous)
	if value is PackedByteArray and value.size() > 64:
		return "%d bytes, hash %d" % [value.size(), hash(value)]
	if value is int and absi(value) in _names:
		return ("not " if value < 0 else "") + _names[absi(value)]
	return value


func _assert_same(trace: Array, reference: Array, label: String) -> void:
	for i in mini(trace.size(), reference.size()):
		if not assert_eq(trace[i], reference[i], "entry %d of %s" % [i, label]):
			return
	assert_eq(trace.size(), reference.size(), label)


## ENet discards unreliable packets when the round trip jitters, as it does on a busy machine.
func _pin_throttle(remote: int, peer: int) -> void:
	instance_from_id(peer).get_peer(remote).throttle_configure(5000, 2, 0)
