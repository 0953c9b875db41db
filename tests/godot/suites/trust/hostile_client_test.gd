extends WorldTestCase
## A client breaks each rule, against a room on loopback that also has an honest player.
##
## Each case has a control: the same forgery where it is allowed, which must take effect.

const F := preload("forgery.gd")
const BarePeer := preload("bare_peer.gd")
const Target := preload("target.gd")

var session: TandemSession
var honest: Node
var honest_id: int
var forger: BarePeer
var forger_id: int
## On the server: the honest player's object, the forger's, and one that the forger is not sent.
var theirs: Target
var mine: Target
var hidden: Target

var _scene: PackedScene
var _heard := []
var _chat := []
var _markers := []


class Pad:
	extends TandemInput

	@export var throttle := 0.0


func before_each():
	Engine.max_fps = 120
	server = add_branch("Server")
	world = world_of(server)
	session = server.multiplayer.session
	session.allow_stock_clients = true
	host_session(server)
	honest = await join_session()
	honest_id = id_of(honest)
	for branch in [server, honest]:
		_markers.append(record(branch.multiplayer.peer_packet))
		for news in ["chat_received", "game_started", "player_left", "left", "scene_loaded"]:
			_heard.append(record(Signal(branch.multiplayer.session, news)))
	honest.multiplayer.session.chat_received.connect(func(...line): _chat.append(line))
	await _admit_forger()
	_scene = _target_scene(TandemReplica.AUTHORITY_OWNER)
	theirs = world.spawn(_scene, honest_id)
	mine = world.spawn(_scene, forger_id)
	hidden = world.spawn(_scene)
	hidden.get_node("TandemReplica").set_visible_to(forger_id, false)
	for target in [theirs, mine, hidden]:
		await arrival(honest, target)
	await deliver([])


func test_what_only_a_server_may_say_is_not_taken_from_a_client():
	var id := world.get_net_id(theirs)
	var orders := [
		[F.control([F.Down.CALL, F.a_call(id, F.Callee.METHOD, "by_authority", [1])])],
		[
			F.marked(
				F.Topic.TRANSIENT, [0, F.a_call(id, F.Callee.METHOD, "by_authority", [2]), 0, 0]
			)
		],
		[
			F.kind(9, _scene.resource_path, ["health", "anything"]),
			F.spawn(3, 9, "", "Forged", [1, []])
		],
		[F.control([F.Down.STATE, 2, world.tick, F.state([2, null, null])])],
		[F.control([F.Down.DESPAWN, 2])],
		[F.control([F.Down.OWNER, 0, F.signed(forger_id), 1])],
		[F.lobby([F.Notice.CHAT, F.signed(1), "from the host"])],
		[F.lobby([F.Notice.CHANGED, F.signed(honest_id), 0, "Renamed"])],
		[F.lobby([F.Notice.STARTED])],
		[F.lobby([F.Notice.GOODBYE, TandemSession.DISCONNECT_KICKED, 0, "Go away."])],
	]
	allow_error("was refused")
	for packets in orders:
		# Going up, a transient call is the client's own, and is refused for its mode.
		await assert_no_effect(packets)
		for target in [honest_id, 0, -1]:
			await assert_no_effect(
				[F.hello()].map(relayed.bind(target)) + packets.map(relayed.bind(target))
			)
	for packets in orders:
		var before := picture()
		for packet in packets + [F.control([F.Down.TICK_END, world.tick])]:
			server.multiplayer.multiplayer_peer.set_target_peer(honest_id)
			server.multiplayer.multiplayer_peer.put_packet(packet)
		await until(func(): return picture() != before, 20.0, "the control %s" % [packets])


func test_the_engines_commands_forge_no_sender_and_no_departure():
	for complaint in ["p_from != 1", "Invalid network command"]:
		allow_error(complaint)
	var bytes := F.join([F.RAW, 42])
	var as_server := F.system(F.System.RELAY, 1, bytes)
	var departure := F.system(F.System.DEL_PEER, forger_id)
	for packet in [
		departure, F.system(F.System.DEL_PEER, honest_id), F.system(F.System.ADD_PEER, 77)
	]:
		await assert_no_effect([packet, relayed(packet, honest_id)])
	await deliver([relayed(as_server, honest_id), relayed(bytes, honest_id)])
	var arrivals: Array = _markers[1].filter(func(each): return each[1] == PackedByteArray([42]))
	assert_eq(arrivals, [[forger_id, PackedByteArray([42])]])

	server.multiplayer.multiplayer_peer.set_target_peer(honest_id)
	server.multiplayer.multiplayer_peer.put_packet(departure)
	await until(func(): return forger_id not in honest.multiplayer.get_peers())


func test_the_server_stamps_the_sender_whatever_a_call_claims():
	for branch in [server, honest]:
		var target: Target = copy_of(branch, theirs)
		world_of(branch).register_rpc("say", target.note.bind("say"), TandemWorld.TARGET_ALL)
	await deliver(
		[method(theirs, "by_anyone", [1], 1), method(theirs, "by_anyone", [2], honest_id)]
	)
	await deliver([named(null, "say", [3], 1), named(null, "say", [4], honest_id)])
	var said := [["say", forger_id, 3], ["say", forger_id, 4]]
	assert_eq(theirs.calls, [["by_anyone", forger_id, 1]] + said)
	assert_eq(copy_of(honest, theirs).calls, [["by_anyone", forger_id, 2]] + said)


func test_state_is_taken_only_from_an_owner_that_has_authority():
	var served: Target = world.spawn(_target_scene(TandemReplica.AUTHORITY_SERVER), forger_id)
	await arrival(honest, served)
	var report := func(target, grant := 0):
		var fields := [F.net_id(world.get_net_id(target)), grant, 1000, 0, F.state([7, null, null])]
		return [F.control([F.Up.REPORT, fields]), F.marked(F.Topic.TRANSIENT, [1, 1, fields])]
	for packets in [
		report.call(theirs), report.call(hidden), report.call(served), report.call(mine, 1)
	]:
		await assert_no_effect(packets)
	await deliver(report.call(mine))
	await until(func(): return copy_of(honest, mine).health == 7)


func test_input_moves_only_the_senders_own_object_and_is_finite():
	var seen := {}
	var watch := func(_tick):
		for target in [theirs, mine, hidden]:
			if target.get_node("Pad").throttle != 0.0:
				seen[target] = target.get_node("Pad").throttle
	world.ticked.connect(watch)
	for case in [[theirs, 1.0], [hidden, 1.0], [mine, NAN], [mine, INF]]:
		await _drive(case[0], case[1])
	assert_eq(seen, {})
	await _drive(mine, 1.0)
	assert_eq(seen, {mine: 1.0})


func test_ownership_is_neither_taken_nor_given_away():
	var about := func(what, target): return F.control([what, F.net_id(world.get_net_id(target))])
	hidden.get_node("TandemReplica").ownership_filter = func(_peer): return true
	await assert_no_effect([about.call(F.Up.REQUEST, theirs), about.call(F.Up.RELEASE, theirs)])
	await assert_no_effect([about.call(F.Up.REQUEST, hidden)])

	theirs.get_node("TandemReplica").ownership_filter = func(_peer): return true
	await deliver([about.call(F.Up.REQUEST, theirs), about.call(F.Up.RELEASE, mine)])
	assert_eq([theirs, mine].map(world.get_owner_peer), [forger_id, 1])


func test_a_method_runs_only_for_those_who_may_call_it():
	for refusal in ["the node's authority is peer 1", "only the node's owner", "no @rpc method"]:
		expect_error(refusal)
	var forbidden := [
		[mine, "by_authority"],
		[theirs, "by_owner"],
		[hidden, "by_anyone"],
		[mine, "note"],
		[mine, "set_name"],
		[mine, "../%s:by_owner" % theirs.name],
		[mine, "%s:by_owner" % theirs.get_path()],
	]
	for case in forbidden:
		await assert_no_effect([method(case[0], case[1], ["x"], 0)])
	var event := F.a_call(world.get_net_id(mine), [F.Callee.EVENT, 1], "by_anyone", ["x"], 0)
	await assert_no_effect([F.control([F.Up.CALL, event])])

	await deliver([method(mine, "by_owner", ["x"], 0), method(theirs, "by_anyone", ["x"], 0)])
	for branch in [server, honest]:
		assert_eq(copy_of(branch, mine).calls, [["by_owner", forger_id, "x"]])
		assert_eq(copy_of(branch, theirs).calls, [["by_anyone", forger_id, "x"]])


func test_a_call_in_godots_own_format_is_held_to_the_same_rules():
	expect_error("only the node's owner")
	var names := [F.stock_name(1, theirs), F.stock_name(2, mine)]
	await deliver(names.map(relayed.bind(0)))
	var refused := F.stock_call(1, theirs, "by_owner")
	await assert_no_effect([refused, relayed(refused, 0), relayed(refused, honest_id)])

	var allowed := [F.stock_call(1, theirs, "by_anyone"), F.stock_call(2, mine, "by_owner")]
	await deliver(allowed.map(relayed.bind(0)))
	for branch in [server, honest]:
		assert_eq(copy_of(branch, theirs).calls, [["by_anyone", forger_id, PackedByteArray([7])]])
		assert_eq(copy_of(branch, mine).calls, [["by_owner", forger_id, PackedByteArray([7])]])


func test_a_named_call_follows_the_servers_registration():
	for refusal in [
		"only the server may", "only the node's owner", "needs a replicated", "not registered"
	]:
		expect_error(refusal)
	var note := func(target, value): target.note(value)
	for branch in [server, honest]:
		world_of(branch).register_rpc("own", note, TandemWorld.TARGET_ALL, true)
		world_of(branch).register_rpc("rule", note, TandemWorld.TARGET_ALL, false, true, true)
	world_of(honest).register_rpc("local", note, TandemWorld.TARGET_ALL)
	for case in [[mine, "rule"], [theirs, "own"], [null, "own"], [mine, "local"]]:
		await assert_no_effect([named(case[0], case[1], [1], 0)])
	await deliver([named(mine, "own", [1], 0)])
	assert_eq(copy_of(honest, mine).calls, [["note", forger_id, 1]])


func test_no_object_is_decoded_unless_the_game_allows_it():
	var fields := [
		F.net_id(world.get_net_id(mine)), 0, 1, 0, F.state([null, [Resource.new()], null])
	]
	var call_with_object := method(mine, "by_anyone", [[{key = Resource.new()}]])
	await assert_no_effect([call_with_object, F.control([F.Up.REPORT, fields])])
	server.multiplayer.allow_object_decoding = true
	await deliver([call_with_object])
	assert_true(mine.calls.size() == 1 and mine.calls[0][2][0].key is Resource)
	# The server has answered the refused value with its own, under a new grant.
	fields[1] = 1
	fields[-1] = F.state([null, ["plain"], null])
	await deliver([F.control([F.Up.REPORT, fields])])
	assert_eq(mine.anything, ["plain"])


func test_a_value_past_its_bounds_is_dropped():
	var nested := func(depth):
		var value := []
		for i in depth - 1:
			value = [value]
		return value
	await assert_no_effect([method(mine, "by_anyone", [nested.call(32)])])
	var nulls := PackedByteArray()
	nulls.resize(1 << 22)
	var vast := F.sized(F.join([TYPE_ARRAY, 0, 1, TYPE_ARRAY, 0, nulls.size(), nulls]))
	# A list that claims four thousand million elements.
	var endless := F.sized(F.join([TYPE_ARRAY, 0, 1, TYPE_PACKED_INT64_ARRAY, 0xffffffff]))
	var target := [1, F.net_id(world.get_net_id(mine))]
	for list in [endless, vast]:
		await assert_no_effect([F.control([F.Up.CALL, target, 0, "by_anyone", list, F.signed(1)])])
	await deliver([method(mine, "by_anyone", [nested.call(31)])])
	await deliver([method(mine, "by_anyone", ["x".repeat(1 << 20)])])
	await until(func(): return mine.calls.size() == 2)


func test_lobby_requests_touch_only_their_sender_and_are_cleaned():
	await assert_no_effect([F.lobby([F.Request.CHAT, "x".repeat(201)])])
	await assert_no_effect([F.lobby([F.Request.CHAT, F.sized(PackedByteArray([0xff, 0xfe]))])])
	var lines := _chat
	var before := session.get_player(honest_id)
	await deliver(
		[
			F.lobby([F.Request.NAME, "\u202eEve\n" + "e".repeat(99)]),
			F.lobby([F.Request.CHAT, "a\nb"])
		]
	)
	assert_eq(honest.multiplayer.session.get_player(forger_id).name, "Eve " + "e".repeat(44))
	assert_eq(lines.map(func(line): return [line[0], line[-1]]), [[forger_id, "a b"]])
	assert_eq(session.get_player(honest_id).name, before.name)


func test_a_flood_of_chat_is_rationed():
	var lines := _chat
	var start := Time.get_ticks_msec()
	await deliver(range(2000).map(func(_i): return F.lobby([F.Request.CHAT, "spam"])))
	assert_between(lines.size(), 60, 61 + 10 * (Time.get_ticks_msec() - start) / 1000.0)


func test_a_flood_of_calls_ends_the_flooder_and_nobody_else():
	allow_error("Disconnecting peer %d" % forger_id)
	var packet := method(mine, "by_anyone", [1])
	for frame in 1000:
		for i in 1000 if forger.is_online() else 0:
			forger.send(packet)
		if forger_id not in server.multiplayer.get_peers():
			break
		await frames(1)
	await until(func(): return not forger.is_online(), 60.0)
	assert_true(mine.calls.size() >= 1000, "the calls were well formed")
	copy_of(honest, theirs).health = 5
	await until(func(): return theirs.health == 5)
	assert_eq(Array(server.multiplayer.get_peers()), [honest_id])


func test_a_flood_of_mistakes_fills_no_log():
	expect_error("no @rpc method")
	expect_error("No more of them are logged")
	var unknown := range(1100).map(func(i): return method(mine, "unknown_%d" % i, []))
	await deliver(unknown + [method(mine, "by_anyone", [1])])
	await until(func(): return not mine.calls.is_empty())
	assert_eq(["no @rpc method", "No more of them are logged"].map(error_count), [1000, 1])


func test_nobody_connects_under_the_id_of_another():
	var before := picture()
	for id in [honest_id, 1, 12345]:
		var host := ENetConnection.new()
		host.create_host_bound(LOOPBACK, 0, 1)
		host.connect_to_host(LOOPBACK, port, 3, id)
		var is_settled := func():
			return (
				host.service()[0] == ENetConnection.EVENT_DISCONNECT
				or 12345 in server.multiplayer.get_peers()
			)
		await until(is_settled, 60.0, str(id))
		host.destroy()
		assert_eq(picture() == before, id != 12345, str(id))
	copy_of(honest, theirs).health = 5
	await until(func(): return theirs.health == 5)


func method(target: Node, called: String, arguments: Array, peer := 1) -> PackedByteArray:
	var id := world.get_net_id(target)
	return F.control([F.Up.CALL, F.a_call(id, F.Callee.METHOD, called, arguments, peer)])


func named(target: Node, called: String, arguments: Array, peer := 1) -> PackedByteArray:
	var id := world.get_net_id(target) if target else 0
	return F.control([F.Up.CALL, F.a_call(id, F.Callee.NAMED, called, arguments, peer)])


func relayed(packet: PackedByteArray, to: int) -> PackedByteArray:
	return F.system(F.System.RELAY, to, packet)


## Sends the packets, and waits until a marker behind them has reached both the server and the
## honest player. A second marker, a few ticks later, follows whatever they caused.
func deliver(packets: Array):
	packets.map(forger.send)
	for lap in 2:
		var marker := Crypto.new().generate_random_bytes(8)
		forger.send(relayed(F.join([F.RAW, marker]), 0))
		await until(func(): return _markers.all(func(all): return [forger_id, marker] in all), 60.0)
		await ticks(4)


func assert_no_effect(packets: Array):
	var before := picture()
	await deliver(packets)
	assert_eq(picture(), before, str(packets).left(200))


## All that the server and the honest player know of the game.
func picture() -> Array:
	var all := [_heard.duplicate(true)]
	for branch in [server, honest]:
		all.append(branch.multiplayer.get_peers())
		for player in branch.multiplayer.session.get_players():
			all.append([player.id, player.name, player.ready, player.connected])
		for it in branch.get_children():
			all.append(
				[
					it.name,
					world_of(branch).get_owner_peer(it),
					it.health,
					it.anything,
					it.calls.size()
				]
			)
	return all


func _target_scene(authority: int) -> PackedScene:
	var settings := {
		sync_transform = false,
		properties = ["health", "anything"],
		owner_only_rpcs = ["by_owner"],
		state_authority = authority,
	}
	return replicated(Target.new(), settings, [build(Pad.new(), {name = "Pad"})])


func _admit_forger():
	forger = BarePeer.new()
	forger.peer.create_client(LOOPBACK, port)
	forger_id = forger.peer.get_unique_id()
	add_child(forger)
	await until(forger.is_online)
	forger.send(F.hello())
	await until(func(): return forger.find(F.control([F.Down.SCENE])) != null)
	forger.send(F.control([F.Up.LOADED, forger.find(F.control([F.Down.SCENE]))[0]]))


## Sends input for the coming ticks, until the server has simulated 20 of them with it.
func _drive(target: Node, throttle: float):
	var applied := func(): return world.get_input_stats(forger_id).applied
	var goal: int = applied.call() + 20
	var bytes := PackedFloat32Array([throttle]).to_byte_array()
	var send := func():
		for ahead in range(1, 10):
			forger.send(F.input(world.tick + ahead, world.get_net_id(target), bytes))
		return applied.call() >= goal
	await until(send)
