extends WorldTestCase
## A stock spawner inside a scene that Tandem spawns.

const FIXED_FPS := 60


## Its spawner makes a scene by its path.
class Holder:
	extends Thing

	@export var starts_with := ""
	@export var owner_spawns := false

	func _enter_tree() -> void:
		if owner_spawns:
			$Spawner.set_multiplayer_authority(multiplayer.world.get_owner_peer(self))
		$Spawner.spawn_function = _make

	func _ready() -> void:
		if starts_with and $Spawner.is_multiplayer_authority():
			$Spawner.spawn(starts_with)

	func _make(path: String) -> Node:
		var made: Node = load(path).instantiate()
		made.set_multiplayer_authority($Spawner.get_multiplayer_authority())
		return made


var plain: PackedScene
var synced: PackedScene


func before_each() -> void:
	super()
	plain = pack(build(Thing.new(), {name = "Plain"}))
	synced = pack(build(Thing.new(), {name = "Synced"}, [synchronizer()]))


func synchronizer() -> Node:
	var config := SceneReplicationConfig.new()
	config.add_property(^".:health")
	return build(MultiplayerSynchronizer.new(), {name = "Sync", replication_config = config})


func holder(settings := {}, spawn_path := ^"../Hand") -> Node:
	var spawner := build(MultiplayerSpawner.new(), {name = "Spawner", spawn_path = spawn_path})
	spawner.add_spawnable_scene(plain.resource_path)
	spawner.add_spawnable_scene(synced.resource_path)
	var hand := build(Node3D.new(), {name = "Hand"})
	return build(Holder.new(), settings.merged({name = "Holder"}), [spawner, hand])


func give(thing: Node, scene: PackedScene) -> Node:
	return thing.get_node("Spawner").spawn(scene.resource_path)


func contents(branch: Node) -> Array:
	var things := branch.find_children("*", "", true, false).filter(func(it): return it is Thing)
	var lines := things.map(func(it): return "%s %d" % [branch.get_path_to(it), it.health])
	lines.sort()
	return lines


func assert_all_have(count: int, clients: Array) -> void:
	await seconds(2)
	assert_eq(contents(server).size(), count)
	for client in clients:
		assert_eq(contents(client), contents(server))


func test_early_and_late_joiners_get_its_nodes():
	var early := await join(TYPICAL)
	var thing := world.spawn(replicated(holder({starts_with = plain.resource_path})))
	give(thing, synced).health = 4
	thing.get_node("Hand").add_child(plain.instantiate(), true)
	await assert_all_have(4, [early])
	var late := await join(TYPICAL)
	await assert_all_have(4, [early, late])
	thing.get_node("Hand/Plain").free()
	thing.get_node("Hand/Synced").health = 5
	give(thing, plain)
	await assert_all_have(4, [early, late])
	thing.free()
	await assert_all_have(0, [early, late])


func leave_and_return(thing: Node, client: Node, count: int) -> void:
	for away in [1.0, 0.15, 1.0]:
		thing.position.x = 100
		await seconds(away)
		if away == 1.0:
			assert_eq(contents(client), [])
		thing.position.x = 0
		await assert_all_have(count, [client])


func test_its_nodes_leave_the_view_and_return_with_the_object():
	var client := await join(TYPICAL)
	world.set_view(id_of(client), Vector3.ZERO, 10.0)
	var thing := world.spawn(replicated(holder()), 1, Vector3(100, 0, 0))
	give(thing, plain)
	give(thing, synced).health = 4
	give(thing, replicated(Thing.new(), {properties = ["health"]})).health = 6
	await leave_and_return(thing, client, 4)
	world.despawn(thing)
	await assert_all_have(0, [client])


func test_so_do_nodes_that_it_puts_outside_the_object():
	var client := await join(TYPICAL)
	world.set_view(id_of(client), Vector3.ZERO, 10.0)
	var thing := world.spawn(replicated(holder({}, ^"../..")))
	give(thing, plain)
	give(thing, synced).health = 4
	await assert_all_have(3, [client])
	await leave_and_return(thing, client, 3)


func test_they_return_with_an_object_that_has_been_renamed():
	var client := await join(TYPICAL)
	world.set_view(id_of(client), Vector3.ZERO, 10.0)
	var thing := world.spawn(replicated(holder()))
	give(thing, plain)
	await assert_all_have(2, [client])
	thing.name = "Renamed"
	await leave_and_return(thing, client, 2)


func test_those_in_its_list_follow_an_object_that_is_reparented_or_pooled():
	var early := await join(TYPICAL)
	var thing := world.spawn(replicated(holder()))
	give(thing, plain)
	give(thing, synced).health = 4
	await assert_all_have(3, [early])
	thing.reparent(world.spawn(replicated(Node3D.new())))
	give(thing, plain)
	var late := await join(TYPICAL)
	await assert_all_have(4, [early, late])
	thing.get_parent().remove_child(thing)
	await assert_all_have(0, [early, late])
	server.add_child(thing, true)
	await assert_all_have(4, [early, late])


func test_a_spawner_inside_one_of_its_nodes_works_too():
	var early := await join(TYPICAL)
	var thing := world.spawn(replicated(holder()))
	await assert_all_have(1, [early])
	give(thing, pack(holder({starts_with = synced.resource_path})))
	await assert_all_have(3, [early])
	await assert_all_have(3, [early, await join(TYPICAL)])


func test_a_node_stays_hidden_by_its_own_synchronizer():
	var clients := [await join(TYPICAL), await join(TYPICAL)]
	var sync := build(synchronizer(), {public_visibility = false})
	var thing := world.spawn(replicated(holder()))
	var secret := give(thing, pack(build(Thing.new(), {}, [sync])))
	secret.get_node("Sync").set_visibility_for(id_of(clients[0]), true)
	await assert_all_have(2, [clients[0]])
	secret.by_authority.rpc("for those who have it")
	await seconds(1)
	assert_eq(contents(clients[1]).size(), 1)
	assert_eq(copy_of(clients[0], thing).get_node("Hand/Thing").calls.size(), 1)


func test_a_client_that_is_its_authority_reaches_whoever_has_the_object():
	var owning := await join(TYPICAL)
	var thing := world.spawn(replicated(holder({owner_spawns = true})), id_of(owning))
	var own := await arrival(owning, thing)
	give(own, plain)
	give(own, synced).health = 4
	var late := await join(TYPICAL)
	world.set_view(id_of(late), Vector3.ZERO, 10.0)
	await assert_all_have(3, [owning, late])
	await leave_and_return(thing, late, 3)
	# It is still firing when the others lose the object.
	for shot in 60:
		if shot == 20:
			thing.position.x = 100
		elif shot == 40:
			thing.queue_free()
		if is_instance_valid(own) and own.is_inside_tree():
			give(own, plain)
		await ticks(1)
	await assert_all_have(0, [owning, late])


func test_a_replica_that_a_levels_spawner_made_syncs_between_clients():
	var scene := replicated(Thing.new(), {}, [synchronizer()])
	var branches := [server, add_branch("Client"), add_branch("Client")]
	for branch in branches:
		var make := func(peer):
			var made := scene.instantiate()
			made.get_node("Sync").set_multiplayer_authority(peer)
			return made
		var settings := {name = "Spawner", spawn_path = ^"..", spawn_function = make}
		branch.add_child(build(MultiplayerSpawner.new(), settings))
		if branch != server:
			await join(TYPICAL, branch)
	var thing: Node = server.get_node("Spawner").spawn(id_of(branches[1]))
	(await arrival(branches[1], thing)).health = 3
	await assert_all_have(1, branches)
	assert_eq(thing.health, 3)
