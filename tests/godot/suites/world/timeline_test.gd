extends WorldTestCase
## A client sees events in the server's order, each at its moment and with its state.

const FIXED_FPS := 60


class Match:
	extends Node

	var winner := 0
	var seen := []

	@rpc("call_remote")
	func finish(expected: int) -> void:
		seen.append([expected, winner])


class Herald:
	extends Node

	var watched: Node
	var seen := []

	@rpc
	func announce(expected: int) -> void:
		seen.append([expected, watched.winner])


class Shell:
	extends Node3D

	static var last := {}

	var health := 100
	var hits := []

	func _exit_tree() -> void:
		last[multiplayer.get_unique_id()] = [position.x, health]

	@rpc
	func hit(at: float) -> void:
		hits.append(position.x - at)


func test_a_call_finds_the_state_that_was_set_before_it():
	var client := await join(HARSH)
	world.snapshot_rate = 10
	var game := world.spawn(replicated(Match.new(), {properties = ["winner"]}))
	var copy := await arrival(client, game)
	var heralds := [server, client].map(
		func(_branch): return build(Herald.new(), {name = "Herald"})
	)
	server.add_child(heralds[0])
	client.add_child(build(heralds[1], {watched = copy}))
	for turn in range(1, 21):
		game.winner = turn
		if turn % 2:
			game.finish.rpc(turn)
		else:
			heralds[0].announce.rpc(turn)
		await ticks(turn)
	await until(func(): return copy.seen.size() + heralds[1].seen.size() == 20)
	for pair in copy.seen + heralds[1].seen:
		assert_true(pair[1] >= pair[0], str(pair))


func test_a_call_runs_where_the_motion_is_and_a_shell_ends_at_its_wall():
	var client := await join({latency_ms = 150.0, jitter_ms = 20.0})
	var shell := world.spawn(replicated(Shell.new(), {properties = ["health"]}))
	var hits: Array = (await arrival(client, shell)).hits
	for tick in 120:
		await ticks(1)
		shell.position.x += 1
		if tick % 30 == 29:
			shell.hit.rpc(shell.position.x)
	shell.health = 0
	shell.queue_free()
	await until(func(): return client.get_child_count() == 0)
	assert_eq(Shell.last[id_of(client)], [120.0, 0])
	assert_eq(hits.size(), 4)
	for error in hits:
		assert_between(error, -0.01, 1.1)


func test_a_passenger_never_moves_backwards_as_it_boards_and_leaves():
	var client := await join({latency_ms = 150.0, jitter_ms = 20.0})
	var step := {step = Vector3(0.2, 0, 0)}
	var train := build(world.spawn(replicated(Thing.new()), 1, Vector3(50, 0, 0)), step)
	var passenger := build(world.spawn(replicated(Thing.new())), step)
	var copy := await arrival(client, passenger)
	for parent in [train, server]:
		passenger.reparent(parent)
		passenger.step = step.step if parent == server else Vector3.ZERO
		for i in 60:
			var before: float = copy.global_position.x
			await frames(1)
			assert_between(copy.global_position.x - before, -0.01, 0.45)
		assert_eq(copy.get_parent() == client, parent == server)


func test_a_call_on_an_object_that_the_client_simulates_does_not_wait_for_drawing():
	var client := await join({latency_ms = 100.0})
	world.snapshot_rate = 5
	var scene := replicated(Thing.new(), {state_authority = TandemReplica.AUTHORITY_OWNER})
	var things := [world.spawn(scene, id_of(client)), world.spawn(scene)]
	things[1].step = Vector3.RIGHT
	await seconds(2)
	var waits := []
	for thing in things:
		var start := Engine.get_physics_frames()
		thing.by_anyone.rpc(1)
		await until(func(): return copy_of(client, thing).calls)
		waits.append(Engine.get_physics_frames() - start)
	assert_between(waits[0], 3, 6)
	assert_between(waits[1], 12, 30)


func test_an_id_in_a_property_or_a_call_can_be_looked_up_at_once():
	var client := await join(HARSH)
	var scene := replicated(Thing.new(), {properties = ["health"]})
	var holder := world.spawn(scene)
	var copy := await arrival(client, holder)
	var found := []
	copy.get_node("TandemReplica").property_changed.connect(
		func(_name, _old): found.append(world_of(client).get_node_by_net_id(copy.health) != null)
	)
	for i in 30:
		holder.health = world.get_net_id(world.spawn(scene))
		await ticks(7)
	await agreement(copy, holder, ^"health")
	assert_true(found.size() > 10 and not false in found, str(found))


func test_what_waits_for_its_moment_runs_before_the_connection_ends():
	for kind in [&"TandemPeer", &"ENetMultiplayerPeer"]:
		waits_on_the_clock = true
		peer_class = kind
		var host := start_server()
		world_of(host).snapshot_rate = 1
		var guest := await start_client()
		var thing := build(world_of(host).spawn(replicated(Thing.new())), {step = Vector3.UP})
		await until(func(): return guest.get_child_count() == 1)
		var calls: Array = guest.get_child(0).calls
		var endings := []
		guest.multiplayer.server_disconnected.connect(func(): endings.append(calls.duplicate()))
		thing.by_anyone.rpc("farewell")
		await ticks(8)
		host.multiplayer.multiplayer_peer.close()
		await until(func(): return endings)
		assert_eq(endings, [[[1, "farewell"]]])
