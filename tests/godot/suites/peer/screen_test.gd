extends WorldTestCase
## Calls in Godot's own format, which any client can make, on replicated nodes.

const Tap := preload("../parity/tap.gd")
const REFUSAL := "only the node's owner may call it"
const GUARDED := ["by_anyone", "Gun:configured", "configured"]


class Door:
	extends Thing

	func _init() -> void:
		name = "Door"
		rpc_config(&"configured", {rpc_mode = MultiplayerAPI.RPC_MODE_ANY_PEER})

	## A Thing would ask for its world, which a stock API lacks.
	func _ready() -> void:
		pass

	func configured(value) -> void:
		by_anyone(value)


class Snoop:
	extends Logger

	var action: Callable

	func _log_error(_function, _file, _line, _code, _rationale, _notify, _type, _backtraces):
		action.call()


func before_each():
	own_worlds = true


func test_only_the_owner_gets_through_over_tandems_peer():
	server = start_server()
	await _try_the_door()


func test_only_the_owner_gets_through_over_the_stock_enet_peer():
	peer_class = &"ENetMultiplayerPeer"
	server = start_server()
	await _try_the_door()


func test_only_the_owner_gets_through_over_the_stock_websocket_peer():
	peer_class = &"WebSocketMultiplayerPeer"
	server = start_server()
	await _try_the_door()


func test_a_room_lets_a_stock_client_make_the_calls_that_are_open_to_it():
	server = add_branch("Server")
	server.multiplayer.session.allow_stock_clients = true
	host_session(server)
	var door := _place_door(server, true)
	peer_class = &"ENetMultiplayerPeer"
	var stranger := _place_door(await _start_stock_client(), false)
	expect_error(REFUSAL)
	stranger.by_anyone.rpc_id(1, "no")
	stranger.get_node("Gun").by_anyone.rpc_id(1, "yes")
	await until(func(): return door.get_node("Gun").calls == [[id_of(stranger), "yes"]])
	assert_eq(door.calls, [])


func test_a_logger_may_close_the_server_over_a_refusal():
	server = start_server()
	var door := _place_door(server, true)
	var stranger := _place_door(await _start_stock_client(), false)
	var snoop := Snoop.new()
	snoop.action = func(): server.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	expect_error(REFUSAL)
	OS.add_logger(snoop)
	stranger.by_anyone.rpc_id(1, "no")
	await until(func(): return server.multiplayer.get_peers().is_empty())
	OS.remove_logger(snoop)
	assert_eq(door.calls, [])


func test_a_node_that_takes_a_freed_ones_place_is_guarded_too():
	server = start_server()
	var harmless := _place_door(server, false)
	var stranger := _place_door(await _start_stock_client(), false)
	stranger.by_anyone.rpc_id(1, "first")
	await until(func(): return harmless.calls)
	await _round_trip(stranger)
	harmless.free()
	var door := _place_door(server, true)
	expect_error(REFUSAL)
	stranger.by_anyone.rpc_id(1, "no")
	await _round_trip(stranger)
	world_of(server).set_owner_peer(door, id_of(stranger))
	stranger.by_anyone.rpc_id(1, "yes")
	await until(func(): return door.calls)
	assert_eq(door.calls, [[id_of(stranger), "yes"]])


func test_past_the_rate_calls_wait_and_then_their_sender_is_dropped():
	for kind in [&"TandemPeer", &"WebSocketMultiplayerPeer"]:
		peer_class = kind
		server = start_server()
		var gun := _place_door(server, true).get_node("Gun")
		var client := await _start_stock_client()
		var trigger := _place_door(client, false).get_node("Gun")
		trigger.by_anyone.rpc_id(1, -1)
		await _round_trip(client)
		var first_tick := Engine.get_physics_frames()
		await _fire(trigger, 2000)
		await until(func(): return gun.calls.size() == 2001)
		assert_between(Engine.get_physics_frames() - first_tick, 59, INF, "ticks for 1,000 more")
		assert_eq(gun.calls.map(func(call): return call[1]), range(-1, 2000))

	peer_class = &"ENetMultiplayerPeer"
	server = start_server()
	_place_door(server, true)
	var flooder := _place_door(await _start_stock_client(), false).get_node("Gun")
	var reason := "sent more calls than the server allows"
	expect_error(reason)
	var is_dropped := func():
		if server.multiplayer.get_peers().is_empty() or error_count(reason):
			return true
		for serial in 2000:
			flooder.by_anyone.rpc_id(1, serial)
		return false
	await until(is_dropped)
	await until(func(): return server.multiplayer.get_peers().is_empty())


func test_tandems_own_format_knows_a_method_however_it_is_spelled():
	server = start_server()
	world = world_of(server)
	var door := world.spawn(replicated(Thing.new(), {owner_only_rpcs = GUARDED}))
	var client := add_branch("Client")
	var tap := Tap.new(make_client_peer())
	client.multiplayer.multiplayer_peer = tap
	var copy := await arrival(client, door)
	[REFUSAL, "which is no @rpc method here"].map(expect_error)
	copy.by_anyone.rpc_id(1, "no")
	var honest := _counted("by_anyone".to_utf8_buffer())
	var packets := tap.sent.map(func(packet): return packet.bytes.hex_encode())
	var call: String = packets.filter(func(packet): return honest in packet)[0]
	for prefix in ["3a", "efbbbf"]:
		var spelled := _counted(prefix.hex_decode() + "by_anyone".to_utf8_buffer())
		tap.put_packet(call.replace(honest, spelled).hex_decode())
	await _round_trip(client)
	assert_eq(door.calls, [])


func _try_the_door():
	var door := _place_door(server, true)
	var onlooker := _place_door(await start_client(), true)
	var owning := _place_door(await _start_stock_client(), false)
	var stranger := _place_door(await _start_stock_client(), false)
	world_of(server).set_owner_peer(door, id_of(owning))
	await until(func(): return world_of(onlooker).get_owner_peer(onlooker) == id_of(owning))
	for caller in [owning, stranger]:
		await until(func(): return caller.multiplayer.get_peers().size() == 3)
	expect_error(REFUSAL)
	# A node is called by its path at first, and by a number once that is confirmed.
	for attempt in 2:
		for caller in [stranger, owning]:
			for target in [1, id_of(onlooker)]:
				caller.by_anyone.rpc_id(target, "guarded")
				caller.rpc_id(target, &"configured", "configured")
				if caller == stranger:
					caller.get_node("Gun").rpc_id(target, &"configured", "of a child")
				caller.get_node("Gun").by_anyone.rpc_id(target, "open")
			await _round_trip(caller)
		for receiver in [door, onlooker]:
			var gun: Thing = receiver.get_node("Gun")
			await until(func(): return gun.calls.size() == 2)
			assert_eq(receiver.calls, [[id_of(owning), "guarded"], [id_of(owning), "configured"]])
			assert_eq(gun.calls, [[id_of(stranger), "open"], [id_of(owning), "open"]])
			receiver.calls.clear()
			gun.calls.clear()


func _start_stock_client() -> Node:
	return await start_client(add_branch("Stock", SceneMultiplayer.new()))


func _place_door(branch: Node, has_replica: bool) -> Node:
	var door := build(Door.new(), {}, [build(Door.new(), {name = "Gun"})])
	if has_replica:
		door.add_child(replica({owner_only_rpcs = GUARDED}))
	branch.add_child(door)
	return door


## Waits until the server has dealt with all that this node's peer has sent, and has answered.
func _round_trip(node: Node):
	for sides in [[node, server], [server, node]]:
		var packets := []
		sides[1].multiplayer.peer_packet.connect(
			func(from, _bytes): packets.append(from), CONNECT_ONE_SHOT
		)
		sides[0].multiplayer.send_bytes(PackedByteArray([0]), id_of(sides[1]))
		await until(func(): return packets)


## In parts that a stock peer's buffers can hold.
func _fire(gun: Node, count: int):
	for serial in count:
		gun.by_anyone.rpc_id(1, serial)
		if serial % 500 == 499:
			await frames(1)


func _counted(bytes: PackedByteArray) -> String:
	return "%02x%s" % [bytes.size(), bytes.hex_encode()]
