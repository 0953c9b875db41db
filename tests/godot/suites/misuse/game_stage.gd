extends "stage.gd"
## A host and a guest. Each has a pawn of the level's, which the guest comes to own.

const Pawn := preload("pawn.gd")
const PAWN := preload("pawn.tscn")
const LEVEL := "res://suites/session/level.tscn"
## Nothing listens here.
const CLOSED := "127.0.0.1:9"

var host: Node
var guest: Node

var _apis := []


func clear():
	# A call may have moved an API to another branch, where the test would not find it.
	for api in _apis:
		var path: NodePath = api.root_path
		if String(path).begins_with("/root/") and test.get_tree().get_multiplayer(path) == api:
			test.get_tree().set_multiplayer(null, path)
	_apis.clear()
	Pawn.on_call = Callable()
	super()


func fingerprint() -> Array:
	var marks := super()
	for api in _apis:
		marks += [api.multiplayer_peer, api.root_path, _peers(api), api.session.get_status()]
	return marks


func sound_value(subject: Object, parameter: Dictionary) -> Variant:
	var side := _side_of(subject)
	match parameter.name:
		"peer", "id", "owner", "owner_peer":
			var others := _peers(side.multiplayer)
			return others[0] if others else 1
		"node", "object":
			return null if parameter["class_name"] == "TandemObject" else _pawn(side)
		"scene":
			return PAWN
		"method":
			return &"poke"
		"name":
			return "named"
		"path":
			return LEVEL
		"root_path":
			return side.get_path()
		"address":
			return CLOSED if subject is TandemSession else test.LOOPBACK
		"ip", "bind_address":
			return test.LOOPBACK
		"port":
			return 0
	return super(subject, parameter)


func odd_objects(subject: Object, parameter: Dictionary) -> Array:
	var makers := super(subject, parameter)
	if parameter["class_name"] == "PackedScene":
		return makers + [func(): return load(LEVEL)]
	if parameter["class_name"] == "MultiplayerPeer":
		return (
			makers
			+ [
				ClassDB.instantiate.bind("TandemPeer"),
				ClassDB.instantiate.bind("OfflineMultiplayerPeer"),
				test.make_server_peer
			]
		)
	var other := guest if _side_of(subject) == host else host
	return makers + [other.get_node_or_null.bind("Pawn"), func(): return _keep(PAWN.instantiate())]


func _state_offline():
	host = test.add_branch("Host")
	guest = test.add_branch("Guest")
	_furnish(host)
	_furnish(guest)


func _state_connecting():
	_state_offline()
	test.port = test.free_port()
	host.multiplayer.session.host(test.port)
	note(host.multiplayer.multiplayer_peer, "Host")
	_join(guest)


func _state_playing():
	_state_connecting()
	await wait(func(): return _world(guest).get_net_id(_pawn(guest)) != 0)
	if not is_disturbed:
		_world(host).set_owner_peer(_pawn(host), guest.multiplayer.get_unique_id())
	await wait(func(): return _world(guest).is_owner(_pawn(guest)))
	_note_connections()


func _state_closed_behind_its_back():
	await _state_playing()
	for api in _apis:
		if api.multiplayer_peer:
			api.multiplayer_peer.close()


func _state_with_peers_made_by_hand():
	_state_offline()
	host.multiplayer.multiplayer_peer = test.make_server_peer()
	guest.multiplayer.multiplayer_peer = test.make_client_peer()
	for side in [host, guest]:
		note(side.multiplayer.multiplayer_peer, side.name)
	await wait(func(): return _world(guest).get_net_id(_pawn(guest)) != 0)
	_note_connections()


func _state_outside_the_tree():
	await _state_playing()
	for side in [host, guest]:
		for child in side.get_children():
			side.remove_child(_keep(child))


func _state_after_the_api_is_gone():
	await _state_playing()
	_subjects.erase("TandemMultiplayer")
	_apis.clear()
	for side in [host, guest]:
		test.drop_api(side)


func _episode_a_player_joins():
	await _state_playing()
	await _pause()


func _episode_objects_come_and_go():
	await _state_playing()
	var arrivals := test.record(_world(guest).spawned)
	var departures := test.record(_world(guest).despawned)
	if is_disturbed:
		return
	var made = _world(host).spawn(PAWN)
	_pawn(host).health = 1
	await wait(func(): return arrivals and _pawn(guest).health == 1)
	if is_instance_valid(made):
		made.queue_free()
	await wait(func(): return departures)


func _episode_a_player_is_spawned():
	await _state_playing()
	if not is_disturbed:
		var spawner: TandemPlayerSpawner = host.get_node("Spawner")
		spawner.spawn_function = _make_player
		spawner.respawn(1)


func _episode_messages():
	await _state_playing()
	for side in [] if is_disturbed else [host, guest]:
		var other: int = guest.multiplayer.get_unique_id() if side == host else 1
		var on_call := _call_back.bind("a named RPC on " + side.name)
		_world(side).register_rpc("named", on_call, TandemWorld.TARGET_OTHERS)
		_world(side).call_rpc.call_deferred("named")
		_pawn(side).poke.rpc_id(other)
		side.multiplayer.send_bytes(PackedByteArray([1]), other)
		side.multiplayer.session.send_chat("hello")
	await _pause()


func _episode_an_event_is_mispredicted():
	await _state_playing()
	if not is_disturbed:
		var cancelled := test.record(_pawn(guest).get_node("TandemPredictor").event_cancelled)
		_pawn(guest).fires = true
		await wait(func(): return cancelled)
	if not is_disturbed:
		_pawn(host).fires = true
		await _pause()


func _episode_ownership_is_asked_for():
	await _state_playing()
	if not is_disturbed:
		_pawn(host).get_node("TandemReplica").ownership_filter = _call_back.bind("ownership_filter")
		_world(host).set_owner_peer(_pawn(host), 1)
		await wait(func(): return not _world(guest).is_owner(_pawn(guest)))
		_world(guest).request_ownership(_pawn(guest))
		await _pause()


func _episode_a_game_is_played():
	await _state_playing()
	var session: TandemSession = host.multiplayer.session
	var loaded := test.record(guest.multiplayer.session.all_players_loaded)
	session.start_game(true)
	session.return_to_lobby()
	session.change_scene(LEVEL)
	await wait(func(): return loaded)


func _episode_a_player_is_kicked():
	await _state_playing()
	host.multiplayer.session.kick(guest.multiplayer.get_unique_id())
	await wait(func(): return _sessions_are([TandemSession.STATUS_SERVER, 0]))
	await _pause()


func _episode_the_host_leaves():
	await _state_playing()
	host.multiplayer.session.leave()
	await wait(func(): return _sessions_are([0, 0]))


func _episode_a_player_is_turned_away():
	_state_connecting()
	host.multiplayer.session.admission_filter = _turn_away
	await wait(func(): return guest.multiplayer.session.is_local())


func _episode_a_player_comes_back():
	await _state_playing()
	var returns := test.record(host.multiplayer.session.player_rejoined)
	var again := test.add_branch("Again")
	_furnish(again)
	again.multiplayer.session.player_key = guest.multiplayer.session.player_key
	_join(again)
	await wait(func(): return returns)
	await _pause()


func _episode_authentication_fails():
	_state_connecting()
	var failures := test.record(host.multiplayer.peer_authentication_failed)
	var heard := test.record(called_back)
	for side in [host, guest]:
		side.multiplayer.auth_callback = _call_back.bind("auth_callback")
	await wait(func(): return guest.multiplayer.get_authenticating_peers())
	guest.multiplayer.send_auth(1, PackedByteArray([1]))
	await wait(func(): return ["auth_callback"] in heard)
	guest.multiplayer.session.leave()
	await wait(func(): return failures)


func _episode_a_room_is_found():
	_state_offline()
	host.multiplayer.session.broadcast_enabled = true
	host.multiplayer.session.host(test.free_port())
	var changes := test.record(guest.multiplayer.session.rooms_changed)
	guest.multiplayer.session.begin_search()
	await wait(func(): return changes)


func _episode_no_port_is_opened():
	_state_offline()
	var failures := test.record(host.multiplayer.session.port_failed)
	host.multiplayer.session.open_port = true
	host.multiplayer.session.host(test.free_port())
	await wait(func(): return failures)


func _episode_a_room_gets_a_code():
	await _ask_relay(&"join_code_changed", [2, 0, 127, 0, 0, 1, 9, 0, 0, 0])


func _episode_the_relay_is_full():
	await _ask_relay(&"relay_failed", [1, 4])


## Hosts with a stand-in for the relay, which has one answer; see docs/protocol.md.
func _ask_relay(outcome: StringName, answer: PackedByteArray):
	_state_offline()
	var relay := PacketPeerUDP.new()
	relay.bind(0, test.LOOPBACK)
	var session: TandemSession = host.multiplayer.session
	var news := test.record(Signal(session, outcome))
	session.relay_url = "%s:%d" % [test.LOOPBACK, relay.get_local_port()]
	session.host(test.free_port())
	await wait(func(): return relay.get_available_packet_count() > 0)
	if relay.get_available_packet_count() > 0:
		var header := relay.get_packet().slice(0, 17)
		header[7] = ord("!")
		relay.set_dest_address(test.LOOPBACK, relay.get_packet_port())
		relay.put_packet(header + answer)
	await wait(func(): return news)


func _furnish(side: Node):
	var label := String(side.name)
	var api: TandemMultiplayer = side.multiplayer
	_apis.append(api)
	api.session.bind_address = test.LOOPBACK
	api.session.broadcast_enabled = false
	api.session.rejoin_seconds = 60
	var spawner := TandemPlayerSpawner.new()
	spawner.name = "Spawner"
	spawner.scene = PAWN
	spawner.auto_spawn = false
	var pawn := PAWN.instantiate()
	pawn.scene_file_path = ""
	pawn.get_node("Input").pilot = _call_back.bind("_gather on " + label)
	Pawn.on_call = _call_back
	for subject in [api, api.session, api.world, spawner] + pawn.find_children("*"):
		note(subject, label)
	side.add_child(spawner)
	side.add_child(pawn)


func _join(side: Node):
	side.multiplayer.session.join("%s:%d" % [test.LOOPBACK, test.port])
	note(side.multiplayer.multiplayer_peer, side.name)


func _note_connections():
	for side in [] if is_disturbed else [host, guest]:
		var peer := side.multiplayer.multiplayer_peer as TandemPeer
		if peer and peer.host:
			for subject in [peer.host] + peer.host.get_peers():
				note(subject, side.name)


## Lets what was sent arrive.
func _pause():
	for i in 12:
		if not is_disturbed:
			await test.ticks(1)


func _sessions_are(statuses: Array) -> bool:
	return _apis.map(func(api): return api.session.get_status()) == statuses


func _side_of(subject: Object) -> Node:
	if subject is Node:
		return guest if guest.is_ancestor_of(subject) else host
	var api: MultiplayerAPI = guest.multiplayer
	return guest if subject in [api, api.session, api.world, api.multiplayer_peer] else host


func _peers(api: MultiplayerAPI) -> PackedInt32Array:
	return api.get_peers() if api.has_multiplayer_peer() else PackedInt32Array()


func _home() -> Node:
	return host


func _world(side: Node) -> TandemWorld:
	return side.multiplayer.world


func _pawn(side: Node) -> Node:
	return side.get_node_or_null("Pawn")


func _make_player(_peer: int) -> Node:
	called_back.emit("spawn_function")
	return _keep(PAWN.instantiate())


func _turn_away(_player: Dictionary) -> String:
	called_back.emit("admission_filter")
	return "No."
