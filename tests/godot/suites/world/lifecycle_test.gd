extends WorldTestCase
## Objects come, move and go.

const FIXED_FPS := 60

var scene: PackedScene


func before_each():
	super()
	scene = replicated(Thing.new(), {properties = ["health"]})


func placed(label: String) -> Node:
	return build(Thing.new(), {name = label}, [replica({properties = ["health"]})])


func make_level() -> PackedScene:
	return pack(build(Node3D.new(), {name = "Level"}, [placed("Door"), placed("Coin")]))


func names_under(node: Node) -> Array:
	var things := node.find_children("*", "Thing", true, false)
	return things.map(func(thing): return str(node.get_path_to(thing)))


func test_r6_spawn_sets_everything_before_ready_on_every_peer():
	var client := await join(TYPICAL)
	var signals := [record(world.spawned), record(world_of(client).spawned)]
	var at := Transform3D(Basis(), Vector3(1, 2, 3))
	var thing := world.spawn(scene, id_of(client), at, null, {health = 7, unlisted = 9})
	var copy := await arrival(client, thing)
	var id := world.get_net_id(thing)
	var expected := {
		owner = id_of(client),
		id = id,
		health = 7,
		position = at.origin,
		unlisted = 9,
		authority = 1
	}
	assert_eq([thing.at_ready, copy.at_ready], [expected, expected])
	assert_eq(signals, [[[thing]], [[copy]]])
	assert_eq([world.is_owner(thing), world_of(client).is_owner(copy)], [false, true])
	assert_eq([copy.get_parent(), copy.name], [client, thing.name])


func test_adding_and_freeing_a_node_is_enough():
	var client := await join(TYPICAL)
	for branch in [server, client]:
		branch.add_child(build(Node.new(), {name = "Pen"}))
	var gone := [record(world.despawned), record(world_of(client).despawned)]
	var things := []
	for i in 4:
		things.append(scene.instantiate())
		things[i].get_node("TandemReplica").owner_peer = id_of(client)
		server.get_node("Pen").add_child(things[i])
	assert_eq((await arrival(client, things[3])).at_ready.owner, id_of(client))
	assert_eq(names_under(client), names_under(server))
	var id := world.get_net_id(things[0])
	assert_eq(world.despawn(things[0]), OK)
	things[1].queue_free()
	things[2].free()
	server.get_node("Pen").remove_child(things[3])
	await until(func(): return names_under(client).is_empty())
	things[3].free()
	assert_eq([gone[0].size(), gone[1].size()], [4, 4])
	assert_eq(world.get_node_by_net_id(id), null)
	assert_ne(world.get_net_id(world.spawn(scene)), id)


func test_a_node_that_a_client_makes_is_inert_and_yields_its_name():
	var client := await join()
	var preview := scene.instantiate()
	client.add_child(preview)
	var copy := await arrival(client, world.spawn(scene))
	assert_ne(copy, preview)
	assert_eq(
		[world_of(client).get_net_id(preview), world_of(client).get_owner_peer(preview)], [0, 0]
	)
	assert_eq([names_under(server), copy.name], [["Thing"], &"Thing"])


func test_r3_level_nodes_match_by_path_and_freed_ones_stay_gone():
	var level := make_level()
	server.add_child(level.instantiate())
	var early := await join(TYPICAL)
	await seconds(1)
	early.add_child(level.instantiate())
	server.get_node("Level/Door").health = 1
	server.get_node("Level/Coin").queue_free()
	await seconds(1)
	var late := add_branch("Late")
	late.add_child(level.instantiate())
	await join(TYPICAL, late)
	for client in [early, late]:
		await until(func(): return names_under(client) == ["Level/Door"])
		await agreement(client.get_node("Level/Door"), server.get_node("Level/Door"), ^"health")


func test_a_level_that_each_side_reloads_by_itself_is_whole_again():
	var level := make_level()
	var client := await join(TYPICAL)
	for branch in [server, client]:
		branch.add_child(level.instantiate())
	await seconds(0.5)
	server.get_node("Level/Coin").free()
	await until(func(): return names_under(client) == ["Level/Door"])
	for branch in [server, client]:
		branch.get_node("Level").free()
		branch.add_child(level.instantiate())
	server.get_node("Level/Coin").health = 2
	await agreement(client.get_node("Level/Coin"), server.get_node("Level/Coin"), ^"health")
	assert_eq(names_under(client), ["Level/Door", "Level/Coin"])


func test_replicate_works_from_code_before_connecting():
	var client := add_branch("Client")
	var ids := []
	for branch in [server, client]:
		branch.add_child(build(Timer.new(), {name = "Clock"}))
		ids.append(
			world_of(branch).replicate(branch.get_node("Clock"), ["wait_time"], {priority = 2})
		)
	server.get_node("Clock").wait_time = 9.0
	await join(TYPICAL, client)
	await agreement(client.get_node("Clock"), server.get_node("Clock"), ^"wait_time")
	assert_eq(world_of(client).get_net_id(client.get_node("Clock")), ids[0])
	assert_eq(server.get_node("Clock/TandemReplica").priority, 2.0)


func test_r4_a_newcomer_gets_the_live_descendants():
	var turret := build(placed("Turret"), {}, [placed("Gun")])
	var tank_scene := replicated(Thing.new(), {}, [turret, placed("Flag")])
	var tank := world.spawn(tank_scene)
	var crew := []
	for i in 3:
		crew.append(world.spawn(scene, 1, null, tank.get_node("Turret/Gun")))
	await ticks(2)
	crew[1].queue_free()
	tank.get_node("Flag").queue_free()
	tank.get_node("Turret/Gun").health = 3
	await ticks(2)
	var client := await join(HARSH)
	await arrival(client, crew[2])
	assert_eq(names_under(client), names_under(server))
	assert_eq(client.get_node("Thing/Turret/Gun").health, 3)

	world.set_view(id_of(client), Vector3(500, 0, 0), 10)
	await until(func(): return names_under(client).is_empty())
	world.set_view(id_of(client))
	await until(func(): return names_under(client) == names_under(server))


func test_r5_a_reparented_node_keeps_its_identity():
	var level := make_level()
	var client := add_branch("Client")
	for branch in [server, client]:
		branch.add_child(level.instantiate())
	await join(HARSH, client)
	var cart := world.spawn(scene, 1, Vector3(10, 0, 0))
	var rider := world.spawn(scene, 1, Vector3(11, 0, 0))
	var copy := await arrival(client, rider)
	var gone := record(world_of(client).despawned)
	rider.reparent(cart)
	server.get_node("Level/Coin").reparent(rider)
	for i in 120:
		await frames(1)
		assert_near(copy.global_position, Vector3(11, 0, 0), 0.001)
	assert_eq(names_under(client), names_under(server))

	var late := add_branch("Late")
	late.add_child(level.instantiate())
	await join(CLEAN, late)
	await until(func(): return names_under(late) == names_under(server))
	var coin_id := world_of(late).get_net_id(late.find_child("Coin", true, false))
	assert_eq(coin_id, world.get_net_id(rider.get_node("Coin")))

	rider.reparent(server)
	rider.name = "Walker"
	cart.free()
	await until(func(): return names_under(client) == names_under(server))
	assert_eq([copy_of(client, rider), gone.size()], [copy, 1])


func test_a_child_that_leaves_a_parent_queued_for_deletion_lives_on():
	var client := await join(TYPICAL)
	var signals := [record(world.spawned), record(world.despawned)]
	for is_despawned in [true, false]:
		var player := world.spawn(scene, 1, Vector3(10, 0, 0))
		var weapon := world.spawn(scene, 1, Vector3(1, 0, 0), player)
		var copy := await arrival(client, weapon)
		if not is_despawned:
			player.queue_free()
		weapon.reparent(server)
		if is_despawned:
			world.despawn(player)
		for i in 60:
			await frames(1)
			assert_near(copy.global_position, Vector3(11, 0, 0), 0.001)
		assert_eq([names_under(client), copy_of(client, weapon)], [names_under(server), copy])
		assert_eq(signals[0].count([weapon]) - signals[1].count([weapon]), 1)


func test_a_level_node_goes_with_its_carrier_but_not_with_the_connection():
	var level := make_level()
	var client := add_branch("Client")
	for branch in [server, client]:
		branch.add_child(level.instantiate())
	await join(CLEAN, client)
	var carrier := world.spawn(scene)
	server.get_node("Level/Coin").reparent(carrier)
	await until(client.has_node.bind("Thing/Coin"))
	var busy := Node.new()
	busy.tree_exiting.connect(func(): client.multiplayer.multiplayer_peer = null)
	client.get_node("Level").add_child(busy)
	busy.free()
	await seconds(0.5)
	assert_true(client.has_node("Level/Coin"))
	await join(CLEAN, client)
	await until(client.has_node.bind("Thing/Coin"))
	world.despawn(carrier)
	await until(func(): return names_under(client) == ["Level/Door"])


func test_a_node_that_every_peer_frees_and_makes_again_is_found_again():
	var client := await join(TYPICAL)
	for turn in 3:
		for branch in [client, server]:
			branch.add_child(build(Thing.new(), {name = "Ball"}))
			world_of(branch).replicate(branch.get_node("Ball"), ["health"])
		server.get_node("Ball").health = turn
		await seconds(0.5)
		assert_eq(client.get_node("Ball").health, turn)
		for branch in [client, server]:
			branch.get_node("Ball").free()
		await seconds(0.5)
		if turn == 1:
			server.multiplayer.session.change_scene(pack(Node3D.new()).resource_path)
			await seconds(1)


func test_a_level_node_that_returns_to_the_tree_returns_on_clients():
	var clients := [add_branch("Client"), add_branch("Client")]
	for branch in [server] + clients:
		branch.add_child(make_level().instantiate())
	await join(TYPICAL, clients[0])
	var coin := server.get_node("Level/Coin")
	server.get_node("Level").remove_child(coin)
	await join(TYPICAL, clients[1])
	for client in clients:
		await until(func(): return names_under(client) == ["Level/Door"])
	server.get_node("Level").add_child(coin)
	for client in clients:
		await until(func(): return names_under(client) == ["Level/Door", "Level/Coin"])
		assert_eq(copy_of(client, coin), client.get_node("Level/Coin"))


func test_a_spawns_transform_arrives_whatever_is_synced():
	var client := await join()
	var at := Transform3D(Basis(Vector3.UP, 1.0).scaled(Vector3.ONE * 2), Vector3(4, 0, 2))
	for settings in [{}, {sync_transform = false}, {sync_rotation = false}]:
		var thing := world.spawn(replicated(Node3D.new(), settings), 1, at)
		var copy := await arrival(client, thing)
		for property in ["position", "rotation", "scale"]:
			assert_near(copy.get(property), thing.get(property), 0.01)


func test_a_parent_that_has_asked_for_another_ready_takes_spawns():
	var client := await join()
	for branch in [server, client]:
		branch.add_child(build(Node.new(), {name = "Pen"}))
	client.get_node("Pen").request_ready()
	assert_ne(await arrival(client, world.spawn(scene, 1, null, server.get_node("Pen"))), null)


func test_a_newcomer_is_not_sent_to_a_scene_that_the_game_has_left():
	server.multiplayer.session.change_scene(make_level().resource_path)
	await until(server.has_node.bind("Level"))
	server.get_node("Level").free()
	assert_false((await join()).has_node("Level"))


func test_a_player_that_was_out_of_the_tree_still_goes_with_its_peer():
	var spawner := build(TandemPlayerSpawner.new(), {scene = scene})
	server.add_child(spawner)
	var client := await join()
	var player: Node = spawner.get_player_node(2)
	await ticks(2)
	server.remove_child(player)
	await seconds(0.5)
	server.add_child(player)
	await arrival(client, player)
	client.multiplayer.multiplayer_peer.close()
	await until(func(): return names_under(server) == ["1"])


func test_replicate_in_a_levels_ready_leaves_its_spawned_objects_whole():
	var client := await join()
	var levels := [0, 1].map(
		func(_side): return build(Node3D.new(), {name = "Level"}, [build(Timer.new())])
	)
	server.add_child(levels[0])
	var thing := world.spawn(scene, 1, null, levels[0])
	await seconds(0.5)
	var clock: Node = levels[1].get_child(0)
	clock.ready.connect(func(): world_of(client).replicate(clock, ["wait_time"]))
	client.add_child(levels[1])
	assert_eq((await arrival(client, thing)).get_parent(), levels[1])


func test_what_was_freed_outside_the_scene_stays_gone_after_a_change():
	var lasting := make_level()
	server.add_child(lasting.instantiate())
	await ticks(2)
	server.get_node("Level/Coin").free()
	var door := server.get_node("Level/Door")
	server.get_node("Level").remove_child(door)
	await ticks(2)
	server.get_node("Level").add_child(door)
	await ticks(2)
	server.multiplayer.session.change_scene(pack(Node3D.new()).resource_path)
	var late := add_branch("Late")
	late.add_child(lasting.instantiate())
	await join(CLEAN, late)
	await seconds(1)
	assert_eq(names_under(late), ["Level/Door"])


func test_r2_a_scene_change_leaves_nothing_of_the_old_scene():
	var level := make_level()
	var session: TandemSession = server.multiplayer.session
	var clients := [await join(HARSH), await join(CLEAN)]
	var loaded := record(clients[0].multiplayer.session.scene_loaded)
	var all_loaded := record(session.all_players_loaded)
	var lasting := world.spawn(scene)
	for change in 3:
		assert_eq(session.change_scene(level.resource_path), OK)
		await ticks(2)
		for i in 10:
			world.spawn(scene, 1, null, null, {health = change})
			await ticks(1)
		server.get_node("Level/" + ["Door", "Door", "Coin"][change]).queue_free()
		clients.append(dial(TYPICAL))
	await seconds(4)
	assert_eq(names_under(server).size(), 12)
	for client in clients:
		assert_eq(names_under(client.get_node("Level")), names_under(server.get_node("Level")))
		assert_eq(client.get_node("Level/Thing").health, 2)
		assert_ne(copy_of(client, lasting), null)
	assert_eq(loaded[-1], [level.resource_path])
	assert_false(all_loaded.is_empty())


func test_a_stock_spawner_keeps_its_nodes_and_tandem_syncs_them():
	var client := await join(TYPICAL)
	for branch in [server, client]:
		var spawner := build(MultiplayerSpawner.new(), {name = "Spawner", spawn_path = ^".."})
		spawner.spawn_function = func(label): return build(scene.instantiate(), {name = label})
		branch.add_child(spawner)
	var thing: Node = server.get_node("Spawner").spawn("Stock")
	var copy := await arrival(client, thing)
	thing.health = 4
	await agreement(copy, thing, ^"health")
	assert_eq(names_under(client), ["Stock"])
	thing.queue_free()
	await until(func(): return names_under(client).is_empty())
	copy = await arrival(client, server.get_node("Spawner").spawn("Stock"))
	await seconds(1)
	assert_true(is_instance_valid(copy))


func test_leaving_frees_what_was_spawned_and_returns_what_was_owned():
	var client := add_branch("Client")
	for branch in [server, client]:
		branch.add_child(make_level().instantiate())
	await join(CLEAN, client)
	var thing := world.spawn(scene, id_of(client))
	await arrival(client, thing)
	var changes := record(world.owner_changed)
	client.multiplayer.multiplayer_peer.close()
	await until(func(): return changes == [[thing, 1]])
	assert_eq(names_under(client), ["Level/Door", "Level/Coin"])
	assert_true(world_of(client).is_owner(client.get_node("Level/Door")))
	await join(CLEAN, client)
	await arrival(client, thing)


func test_single_player_opens_into_a_room():
	server.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	var thing := world.spawn(scene, 1, null, null, {health = 3})
	var first := world.tick
	await ticks(5)
	assert_eq([world.tick - first, world.is_owner(thing)], [5, true])
	server.multiplayer.multiplayer_peer = VirtualPeer.new()
	assert_eq((await arrival(await join(), thing)).health, 3)


func test_the_player_spawner_serves_each_player():
	var points := [build(Marker3D.new(), {name = "A"}), build(Marker3D.new(), {name = "B"})]
	points[1].position = Vector3(5, 0, 0)
	var paths: Array[NodePath] = [^"A", ^"B"]
	var settings := {name = "Spawner", scene = scene, spawn_points = paths, set_authority = true}
	var level := pack(build(Node3D.new(), {}, [build(TandemPlayerSpawner.new(), settings, points)]))
	var client := add_branch("Client")
	for branch in [server, client]:
		branch.add_child(level.instantiate())
	await ticks(2)
	assert_eq(names_under(client), ["Thing/1"])
	await join(TYPICAL, client)
	var own: Node = await arrival(client, server.get_node("Thing/2"))
	assert_eq(names_under(client), ["Thing/1", "Thing/2"])
	assert_eq([own.at_ready.owner, own.at_ready.authority, own.position.x], [2, 2, 5.0])
	assert_eq(world.get_pawn(2), server.get_node("Thing/2"))

	var spawner: TandemPlayerSpawner = server.get_node("Thing/Spawner")
	var again := spawner.respawn(2)
	assert_eq((await arrival(client, again)).name, "2")
	client.multiplayer.multiplayer_peer.close()
	await until(func(): return names_under(server) == ["Thing/1"])

	spawner.keep_on_leave = true
	spawner.spawn_function = func(peer): return build(scene.instantiate(), {health = peer})
	var stayer := await join()
	stayer.multiplayer.multiplayer_peer.close()
	await until(func(): return world.is_owner(server.get_node("Thing/3")))
	assert_eq(server.get_node("Thing/3").health, 3)


func test_wrong_calls_say_why_and_change_nothing():
	var client := await join()
	var thing := world.spawn(scene)
	var copy := await arrival(client, thing)
	var refusals := {
		"Only the server can call spawn": func(): return world_of(client).spawn(scene),
		"needs a scene": func(): return world.spawn(null),
		"needs a TandemReplica": func(): return world.spawn(pack(Node.new())),
		"peer 99, is not connected": func(): return world.spawn(scene, 99),
		"is no transform": func(): return world.spawn(scene, 1, "here"),
		"in the branch": func(): return world.spawn(scene, 1, null, client),
		'no property "nope"': func(): return world.spawn(scene, 1, null, null, {nope = 1}),
		'would not take "visible"': func(): return world.spawn(scene, 1, null, null, {visible = 0}),
	}
	for reason in refusals:
		expect_error(reason)
		assert_eq(refusals[reason].call(), null, reason)
	["can call despawn", "needs a replicated", "request_ownership()", "who is not"].map(
		expect_error
	)
	assert_eq(world_of(client).despawn(copy), ERR_UNAUTHORIZED)
	assert_eq(world.despawn(server), ERR_INVALID_PARAMETER)
	assert_eq(world_of(client).set_owner_peer(copy, 2), ERR_UNAUTHORIZED)
	assert_eq(world.set_owner_peer(thing, 99), ERR_INVALID_PARAMETER)
	await seconds(0.2)
	assert_eq([names_under(server), names_under(client)], [["Thing"], ["Thing"]])
