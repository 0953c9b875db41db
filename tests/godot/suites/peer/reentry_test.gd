extends NetworkTestCase
## Case C1: scripts that pull the connection away from inside its own signals and calls.

const ACTIONS := ["clear", "close", "swap", "reopen", "kick", "force_kick", "poll", "free_node"]


class Caller:
	extends Node

	signal called

	@rpc("any_peer", "reliable")
	func poke():
		called.emit()


class Snoop:
	extends Logger

	var action: Callable

	func _log_error(_function, _file, _line, _code, _rationale, _notify, _type, _backtraces):
		action.call()


func test_a_logger_may_call_back_in():
	var peer := TandemPeer.new()
	var session: TandemSession = add_branch().multiplayer.session
	var statuses := []
	var snoop := Snoop.new()
	snoop.action = func(): statuses.append([peer.get_connection_status(), session.get_status()])
	["cannot send", "is not connected", "latency and jitter", "not in a room"].map(expect_error)
	OS.add_logger(snoop)
	peer.put_packet([1])
	peer.disconnect_peer(7)
	peer.set_simulation(-1, 0, 0)
	session.set_simulation(-1, 0, 0)
	session.invite_friends()
	OS.remove_logger(snoop)
	assert_eq(statuses.size(), 5)


func test_c1_on_the_server():
	for trigger in ["peer_connected", "peer_packet", "rpc", "peer_disconnected"]:
		for action in ACTIONS:
			await _provoke(true, trigger, action)


func test_c1_on_the_client():
	for trigger in ["connected_to_server", "peer_packet", "rpc", "peer_disconnected"]:
		for action in ACTIONS:
			await _provoke(false, trigger, action)


func test_c1_dropping_a_bare_peer_inside_its_poll():
	var holder := [make_server_peer()]
	var client := make_client_peer()
	var gone := record(client.peer_disconnected)
	holder[0].peer_connected.connect(func(_id): holder.clear())
	var poll := Callable(holder[0], "poll")
	var polled := func():
		if holder:
			poll.call()
		client.poll()
		return not gone.is_empty()
	await until(polled)
	assert_eq(gone, [[1]])


func test_a_client_peer_that_is_closed_and_opened_in_one_frame_is_a_new_connection():
	var ports := []
	for index in 2:
		var peer := TandemPeer.new()
		peer.set_bind_ip(LOOPBACK)
		peer.create_server(0)
		ports.append(peer.get_local_port())
		add_branch().multiplayer.multiplayer_peer = peer
	var api: TandemMultiplayer = add_branch().multiplayer
	var endings := record(api.session.left)
	var client := TandemPeer.new()
	for server_port in ports:
		client.close()
		client.create_client(LOOPBACK, server_port)
		api.multiplayer_peer = client
		await until(func(): return client.get_connection_status() == client.CONNECTION_CONNECTED)
	assert_eq(endings.size(), 1)


func test_a_server_peer_that_is_closed_and_opened_in_one_frame_keeps_no_ghost():
	var api: TandemMultiplayer = add_branch().multiplayer
	var server := TandemPeer.new()
	server.set_bind_ip(LOOPBACK)
	for turn in 2:
		server.close()
		server.create_server(0)
		api.multiplayer_peer = server
		assert_eq([api.get_peers().size(), api.session.get_players().size()], [0, 1])
		var client := TandemPeer.new()
		client.create_client(LOOPBACK, server.get_local_port())
		add_branch().multiplayer.multiplayer_peer = client
		await until(func(): return api.session.get_players().size() == 2)


func test_a_session_that_outlives_its_api_is_offline():
	var session := _session_whose_filter_holds_its_api()
	session.bind_address = LOOPBACK
	session.broadcast_enabled = false
	assert_eq(session.host(free_port()), OK)
	var endings := record(session.left)
	session.admission_filter = Callable()
	await until(func(): return session.is_local())
	assert_eq(endings.size(), 1)


func _session_whose_filter_holds_its_api() -> TandemSession:
	var api := TandemMultiplayer.new()
	api.session.admission_filter = func(_applicant): return api != null
	return api.session


func _provoke(on_server: bool, trigger: String, action: String):
	# The engine's own complaints about packets for a node or a peer that has just gone.
	for text in ["not found", "Failed to get", "Invalid packet", "isn't currently connected"]:
		allow_error(text)
	var server := add_branch()
	var client := add_branch()
	var callers := [Caller.new(), Caller.new()]
	var ends := []
	for index in 2:
		var branch: Node = [server, client][index]
		callers[index].name = "Caller"
		branch.add_child(callers[index])
		ends.append(record(branch.multiplayer.peer_disconnected))
		ends.append(record(branch.multiplayer.server_disconnected))
	var actor := server if on_server else client
	var other := client if on_server else server
	var acted := []
	var own_caller: Node = callers[0 if on_server else 1]
	var source: Signal = (
		own_caller.called if trigger == "rpc" else Signal(actor.multiplayer, trigger)
	)
	source.connect(_act.bind(actor, action, acted), CONNECT_ONE_SHOT)

	start_server(server)
	client.multiplayer.multiplayer_peer = make_client_peer()
	await until(func(): return acted or other.multiplayer.get_peers())
	if trigger == "rpc":
		callers[1 if on_server else 0].poke.rpc()
	elif trigger == "peer_packet":
		other.multiplayer.send_bytes(PackedByteArray([1]))
	elif trigger == "peer_disconnected":
		await until(func(): return not actor.multiplayer.get_peers().is_empty())
		other.multiplayer.multiplayer_peer.close()
	var case := "%s in %s" % [action, trigger]
	await until(func(): return not acted.is_empty(), 20.0, case)

	if trigger != "peer_disconnected" and action not in ["poll", "free_node"]:
		var told: Array = ends[3] if on_server else ends[0]
		await until(func(): return not told.is_empty() or _never_met(other, on_server), 20.0, case)
	await frames(3)
	for emissions in ends:
		assert_between(emissions.size(), 0, 1, case)
	for branch in [server, client]:
		branch.multiplayer.multiplayer_peer = null


## A client that hangs up in `connected_to_server` can be gone before the server has heard of it.
func _never_met(other: Node, other_is_client: bool) -> bool:
	return not other_is_client and other.multiplayer.get_peers().is_empty()


func _act(...arguments):
	var acted: Array = arguments.pop_back()
	var action: String = arguments.pop_back()
	var actor: Node = arguments.pop_back()
	var api := actor.multiplayer
	acted.append(true)
	match action:
		"clear":
			api.multiplayer_peer = null
		"close":
			api.multiplayer_peer.close()
		"swap":
			api.multiplayer_peer = make_server_peer()
		"reopen":
			var peer := api.multiplayer_peer
			api.multiplayer_peer = null
			peer.close()
			peer.set_bind_ip(LOOPBACK)
			peer.create_server(0)
			api.multiplayer_peer = peer
		"kick", "force_kick":
			for id in api.get_peers():
				api.multiplayer_peer.disconnect_peer(id, action == "force_kick")
		"poll":
			api.poll()
		"free_node":
			actor.get_node("Caller").queue_free()
