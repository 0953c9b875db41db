extends "room_case.gd"
## Rooms together with the world: scenes, cross-play, and the objects of a dropped player.

const LEVEL := "res://suites/session/level.tscn"
const PAWN := preload("pawn.tscn")


func test_everyone_loads_the_scene_and_hears_when_all_have():
	var host := open()
	var sessions := [host, await enter(), await enter()]
	await until(func(): return column(host, "loaded") == [true, true, true])
	var loads := sessions.map(func(session): return record(session.scene_loaded))
	var each := record(sessions[1].player_loaded)
	var all := sessions.map(func(session): return record(session.all_players_loaded))
	await until(func(): return column(sessions[1], "loaded") == [true, true, true])
	each.clear()
	assert_eq(host.change_scene(LEVEL), OK)
	await until(func(): return all == [[[]], [[]], [[]]])
	assert_eq([loads, each.size()], [[[[LEVEL]], [[LEVEL]], [[LEVEL]]], 3])

	var latecomer := await enter()
	await until(func(): return host.get_player(id(latecomer)).loaded)
	assert_eq([branch_of(latecomer).has_node("Level"), all[0].size()], [true, 1])


func test_a_build_without_the_scene_is_rejected():
	var host := open()
	var scene: PackedScene = load(LEVEL).duplicate()
	scene.take_over_path("res://only_on_the_server.tscn")
	host.change_scene(scene.resource_path)
	await until(branch_of(host).has_node.bind("Level"))
	scene.resource_path = ""
	await assert_rejected(await knock(), TandemSession.REJECT_SCENE_MISMATCH, "does not have")
	await until(func(): return host.get_client_count() == 0)


func test_a_latecomer_takes_the_same_scenes_as_those_who_were_there():
	var host := open()
	var early := await enter()
	var mod: PackedScene = load(LEVEL).duplicate()
	mod.take_over_path("user://mod.tscn")
	host.change_scene(mod.resource_path)
	await until(branch_of(early).has_node.bind("Level"))
	await until(branch_of(await enter()).has_node.bind("Level"))


func test_a_scene_that_clients_cannot_take_is_refused_and_changes_nothing():
	var host := open()
	var guest := await enter()
	host.change_scene(LEVEL)
	await until(branch_of(guest).has_node.bind("Level"))
	var level := branch_of(host).get_node("Level")
	var paths := [make_folder().path_join("saved.tscn"), "user://saved_%d.scn" % port]
	paths.append("res://saved_%d.res" % port)
	for path in paths:
		assert_eq(ResourceSaver.save(load(LEVEL).duplicate(), path), OK)
		after(func(): DirAccess.remove_absolute(path))
		expect_error("clients load only")
		assert_eq(host.change_scene(path), ERR_INVALID_PARAMETER)
	var loaded_here: PackedScene = load(paths[1])
	expect_error("clients load only")
	assert_eq(host.change_scene(loaded_here.resource_path), ERR_INVALID_PARAMETER)
	await until(branch_of(await enter()).has_node.bind("Level"))
	assert_eq([story(guest), branch_of(host).get_node("Level")], [["joined"], level])

	var alone := make()
	assert_eq(alone.change_scene(paths[0]), OK, "offline there is nobody to follow")
	await until(branch_of(alone).has_node.bind("Level"))


func test_enet_and_websocket_clients_predict_and_see_each_other():
	var web_port := free_port()
	var host := open({websocket_port = web_port, dedicated = true})
	var spawner := _add_spawner(host)
	var guests := [await enter(), await enter({}, "", "ws://%s:%d" % [LOOPBACK, web_port])]
	for guest in guests:
		guest.set_simulation(200, 0, 0)
		await until(func(): return _copy(guest, spawner.get_player_node(id(guest))))
		var pawn := spawner.get_player_node(id(guest))
		var own := _copy(guest, pawn)
		api(host).world.predict(pawn, pawn.step)
		api(guest).world.predict(own, own.step)
		api(guest).world.set_input(PackedByteArray([1]))
		await until(func(): return pawn.position.x > 2.0 and own.position.x > pawn.position.x + 0.5)
		api(guest).world.set_input(PackedByteArray([0]))
	for guest in guests:
		var pawn := spawner.get_player_node(id(guest))
		for viewer in guests:
			await until(
				func(): return _copy(viewer, pawn).position.distance_to(pawn.position) < 0.01
			)


func test_a_dropped_players_objects_wait_for_it():
	override("tandem/timeout_seconds", 2.0)
	var host := open({rejoin_seconds = 600})
	var world := api(host).world
	var spawner := _add_spawner(host)
	var guest := await enter()
	var old_id := id(guest)
	await until(func(): return spawner.get_player_node(old_id))
	var pawn := spawner.get_player_node(old_id)
	var pet := world.spawn(PAWN, old_id)
	pawn.position.x = 5.0

	guest.set_simulation(0, 0, 100)
	await until(func(): return not host.get_player(old_id).connected and not guest.is_client())
	assert_eq([pawn, pet].map(world.get_owner_peer), [old_id, old_id])
	guest.set_simulation(0, 0, 0)
	await until(func(): return guest.is_client() and _copy(guest, pawn) and _copy(guest, pet))
	assert_true(api(guest).world.is_owner(_copy(guest, pet)))
	assert_eq(spawner.get_player_node(id(guest)), pawn)
	await until(func(): return _copy(guest, pawn).position.x == 5.0)
	await until(func(): return host.get_player(id(guest)).loaded)
	assert_eq(branch_of(host).find_children("*", "TandemReplica", true, false).size(), 3)

	var new_id := id(guest)
	guest.set_simulation(0, 0, 100)
	await until(func(): return not host.get_player(new_id).connected)
	host.kick(new_id)
	assert_eq([pawn.is_queued_for_deletion(), world.get_owner_peer(pet)], [true, 1])


func test_a_player_respawned_while_away_has_a_node_when_it_is_back():
	override("tandem/timeout_seconds", 2.0)
	var host := open({rejoin_seconds = 600})
	var spawner := _add_spawner(host)
	var guest := await enter()
	var old_id := id(guest)
	await until(func(): return spawner.get_player_node(old_id))
	guest.set_simulation(0, 0, 100)
	await until(func(): return not host.get_player(old_id).connected and not guest.is_client())
	assert_eq(spawner.respawn(old_id), null)
	guest.set_simulation(0, 0, 0)
	await until(func(): return guest.is_client() and spawner.get_player_node(id(guest)))


func test_with_set_authority_a_restarted_player_gets_a_new_node_of_its_own():
	for keep_on_leave in [false, true]:
		var host := open({rejoin_seconds = 600, dedicated = true})
		var spawner := _add_spawner(host)
		spawner.set_authority = true
		spawner.keep_on_leave = keep_on_leave
		var guest := await enter({player_key = "secret"})
		var onlooker := await enter()
		var old_id := id(guest)
		await until(func(): return _copy(guest, spawner.get_player_node(old_id)))

		remove_branch(branch_of(guest))
		await until(func(): return not host.get_player(old_id).connected)
		assert_eq(spawner.get_player_node(old_id).get_multiplayer_authority(), old_id)
		guest = await enter({player_key = "secret"})
		await until(func(): return guest.is_client() and spawner.get_player_node(id(guest)))
		var expected := [id(guest), id(onlooker)].map(func(peer): return [str(peer), peer, peer])
		expected.sort()
		for session in [host, guest, onlooker]:
			await until(func(): return _pawns(session) == expected)


## The name, the authority and the owner of each.
func _pawns(session: TandemSession) -> Array:
	var pawns := []
	for node in branch_of(session).get_children():
		if node.scene_file_path == PAWN.resource_path:
			var owning := api(session).world.get_owner_peer(node)
			pawns.append([str(node.name), node.get_multiplayer_authority(), owning])
	pawns.sort()
	return pawns


func _add_spawner(host: TandemSession) -> TandemPlayerSpawner:
	var spawner := TandemPlayerSpawner.new()
	spawner.scene = PAWN
	branch_of(host).add_child(spawner)
	return spawner


func _copy(viewer: TandemSession, node: Node) -> Node:
	if node == null:
		return null
	return api(viewer).world.get_node_by_net_id(node.multiplayer.world.get_net_id(node))
