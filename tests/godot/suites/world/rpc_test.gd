extends WorldTestCase
## Calls on replicated nodes, and named calls.

const FIXED_FPS := 60

var scene: PackedScene
var first: Node
var second: Node


class Chatter:
	extends Thing

	func _ready() -> void:
		if multiplayer.is_server():
			by_anyone.rpc("ready")

	func _process(_delta: float) -> void:
		if multiplayer.is_server():
			by_anyone.rpc("frame")
		else:
			in_passing.rpc_id(1, "frame")


class Newer:
	extends Thing

	@rpc("any_peer")
	func an_extra() -> void:
		pass

	@rpc("any_peer")
	func typed(numbers: Array[int]) -> void:
		calls.append(numbers)


func before_each():
	super()
	scene = replicated(Thing.new(), {}, [build(Thing.new(), {name = "Gun"})])
	first = await join(TYPICAL)
	second = await join(TYPICAL)


## The node on the server, on the first client and on the second.
func everywhere(thing: Node) -> Array:
	return [thing, await arrival(first, thing), await arrival(second, thing)]


func calls_of(nodes: Array) -> Array:
	await seconds(1)
	var calls := nodes.map(func(node): return node.calls.duplicate())
	for node in nodes:
		node.calls.clear()
	return calls


func test_a_call_from_deep_inside_a_hidden_object_goes_only_where_that_is():
	var muzzle := build(Thing.new(), {name = "Muzzle"})
	var turret := build(Node3D.new(), {name = "Turret"}, [replica(), muzzle])
	var tank := world.spawn(replicated(Node3D.new(), {}, [turret]))
	tank.get_node("TandemReplica").set_visible_to(id_of(second), false)
	await arrival(first, tank.get_node("Turret"))
	tank.get_node("Turret/Muzzle").by_anyone.rpc("bang")
	assert_eq(await calls_of([copy_of(first, tank).get_node("Turret/Muzzle")]), [[[1, "bang"]]])


func test_targets_and_senders_are_as_in_godot():
	var things := await everywhere(world.spawn(scene))
	things[0].by_authority.rpc("a")
	assert_eq(await calls_of(things), [[[1, "a"]], [[1, "a"]], [[1, "a"]]])
	things[0].by_anyone.rpc_id(-2, "b")
	assert_eq(await calls_of(things), [[], [], [[1, "b"]]])
	things[1].by_anyone.rpc("c")
	assert_eq(await calls_of(things), [[[2, "c"]], [], [[2, "c"]]])
	things[1].by_anyone.rpc_id(3, "d")
	assert_eq(await calls_of(things), [[], [], [[2, "d"]]])
	server.multiplayer.server_relay = false
	things[1].by_anyone.rpc("e")
	assert_eq(await calls_of(things), [[[2, "e"]], [], []])
	assert_eq(server.multiplayer.get_remote_sender_id(), 0)


func test_authority_is_not_ownership():
	var things := await everywhere(world.spawn(scene, id_of(first)))
	expect_error('from peer 2 was refused: its mode is "authority"')
	things[1].by_authority.rpc("no")
	assert_eq(await calls_of(things), [[], [[2, "no"]], []])
	for thing in things:
		thing.set_multiplayer_authority(2)
	things[1].by_authority.rpc("yes")
	assert_eq(await calls_of(things), [[[2, "yes"]], [[2, "yes"]], [[2, "yes"]]])


func test_owner_only_rpcs_refuse_other_clients():
	var guarded := replicated(Thing.new(), {owner_only_rpcs = ["by_anyone"]})
	var things := await everywhere(world.spawn(guarded, id_of(first)))
	expect_error("only the node's owner may call it")
	things[1].by_anyone.rpc_id(1, "owner")
	things[2].by_anyone.rpc_id(1, "other")
	assert_eq(await calls_of([things[0]]), [[[2, "owner"]]])


func test_calls_go_only_where_the_node_is_and_reach_its_children():
	var things := await everywhere(world.spawn(scene))
	things[0].get_node("TandemReplica").set_visible_to(id_of(second), false)
	things[0].get_node("Gun").by_anyone.rpc("bang")
	things[1].by_anyone.rpc("relayed")
	await seconds(1)
	assert_eq(things[1].get_node("Gun").calls, [[1, "bang"]])
	assert_false(is_instance_valid(things[2]))


func test_r1_calls_from_ready_and_until_freed_cause_no_error():
	var thing := world.spawn(replicated(Chatter.new()))
	var calls: Array = (await arrival(first, thing)).calls
	var heard: Array = thing.calls
	await seconds(1)
	world.despawn(thing)
	thing.by_anyone.rpc("late")
	await seconds(1)
	assert_eq(calls.slice(0, 2), [[1, "ready"], [1, "frame"]])
	assert_false([1, "late"] in calls)
	assert_has(heard, [2, "frame"])


func test_a_stock_call_or_packet_never_overtakes_a_spawn():
	var found := []
	first.multiplayer.peer_packet.connect(
		func(_from, bytes): found.append(first.has_node(bytes.get_string_from_utf8()))
	)
	server.multiplayer.send_bytes(world.spawn(scene).name.to_utf8_buffer())
	await until(func(): return found == [true])


func test_a_call_made_as_a_peer_connects_waits_for_it():
	var thing := world.spawn(scene)
	server.multiplayer.peer_connected.connect(func(id): thing.by_anyone.rpc_id(id, "welcome"))
	var copy := await arrival(await join(HARSH), thing)
	await until(func(): return copy.calls == [[1, "welcome"]])


func test_r7_scripts_and_lists_may_differ():
	var nodes := [Newer.new(), Thing.new(), Newer.new()]
	var lists := [["health", "blend"], ["secret", "health"], ["health", "blend"]]
	for index in 3:
		nodes[index].name = "Door"
		[server, first, second][index].add_child(nodes[index])
		world_of(nodes[index]).replicate(nodes[index], lists[index])
	expect_error('Door: the server replicates "blend", but this side does not list it')
	expect_error('Door: this side lists "secret", but the server does not replicate it')
	expect_error('Door: a peer called "an_extra", which is no @rpc method here')
	build(nodes[0], {health = 4, blend = 2.0})
	nodes[0].an_extra.rpc()
	nodes[0].by_anyone.rpc("common")
	nodes[0].typed.rpc_id(3, Array([1], TYPE_INT, "", null))
	assert_eq(await calls_of(nodes), [[], [[1, "common"]], [[1, "common"], [1]]])
	assert_eq([nodes[1].health, nodes[1].blend], [4, 0.0])


func test_a_wrong_call_says_why():
	var thing := world.spawn(scene)
	["not marked with @rpc", "call_local", "peer 9 is not", "type Object"].map(expect_error)
	assert_eq(thing.rpc("get_name"), ERR_INVALID_PARAMETER)
	assert_eq(thing.rpc_id(1, "by_anyone", 0), ERR_INVALID_PARAMETER)
	assert_eq(thing.rpc_id(9, "by_anyone", 0), ERR_INVALID_PARAMETER)
	assert_eq(thing.rpc("by_anyone", self), ERR_INVALID_PARAMETER)


## Registers a name everywhere, and returns the array that each run of it adds to.
func register(label: String, options := []) -> Array:
	var runs := []
	for branch in [server, first, second]:
		var run := func(...arguments):
			runs.append([id_of(branch), branch.multiplayer.get_remote_sender_id()] + arguments)
			runs.sort()
		world_of(branch).callv("register_rpc", [label, run] + options)
	return runs


func test_named_calls_run_on_their_targets():
	var things := await everywhere(world.spawn(scene, id_of(second)))
	var targets := {
		TandemWorld.TARGET_SERVER: [1],
		TandemWorld.TARGET_OWNER: [3],
		TandemWorld.TARGET_ALL: [1, 2, 3],
		TandemWorld.TARGET_OTHERS: [1, 3],
	}
	for target in targets:
		var runs := register("hit", [target])
		assert_eq(world_of(first).call_rpc("hit", [7], things[1]), OK)
		await seconds(1)
		assert_eq(runs, targets[target].map(func(id): return [id, 2, things[id - 1], 7]))
	var plain := register("ping", [TandemWorld.TARGET_OTHERS])
	world.call_rpc("ping")
	await until(func(): return plain == [[2, 1], [3, 1]])


func test_the_server_enforces_its_own_rules_for_named_calls():
	var things := await everywhere(world.spawn(scene, id_of(second)))
	var owned := register("use", [TandemWorld.TARGET_SERVER, true])
	var reserved := register("end", [TandemWorld.TARGET_ALL, false, true, true])
	["owner may call", "only the server may call", "register_rpc() with that"].map(expect_error)
	assert_eq(world_of(first).call_rpc("use", [], things[1]), ERR_UNAUTHORIZED)
	assert_eq(world_of(first).call_rpc("end"), ERR_UNAUTHORIZED)
	assert_eq(world.call_rpc("unknown"), ERR_DOES_NOT_EXIST)

	['"use" from peer 2 was refused', '"end" from peer 2 was refused'].map(expect_error)
	expect_error("not registered here")
	for label in ["use", "end", "made up"]:
		world_of(first).register_rpc(label, print)
		assert_eq(world_of(first).call_rpc(label, [], things[1]), OK)
	world_of(second).call_rpc("use", [], things[2])
	await seconds(1)
	assert_eq([owned, reserved], [[[1, 3, things[0]]], []])


func test_a_flood_of_made_up_names_fills_no_log_and_hides_no_mistake_in_a_scene():
	["not registered here", "No more of them are logged"].map(expect_error)
	for index in 1100:
		world_of(first).register_rpc(str(index), print)
		world_of(first).call_rpc(str(index))
	await seconds(3)
	assert_eq(error_count("not registered here"), 1000)
	expect_error('there is no property "absent"')
	world.spawn(replicated(Thing.new(), {properties = ["absent"]}))
	await ticks(2)
