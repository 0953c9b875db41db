extends "parity_case.gd"

const THING := preload("thing.tscn")
const MARK := [0xd7, 0x5a, 0x9e, 0x31, 0xc4, 0x0b, 0xf2, 0x86]


func _add_spawners():
	# State is unreliable, so it can reach a client that has just freed the node.
	allow_error("Ignoring sync data from non-authority or for missing node")
	for branch in [server, ann, bob]:
		var spawner := MultiplayerSpawner.new()
		spawner.name = "Spawner"
		spawner.spawn_path = ^".."
		spawner.add_spawnable_scene(THING.resource_path)
		spawner.spawn_function = _build.bind(branch)
		spawner.spawned.connect(func(node): event(branch, "spawned", node.name))
		spawner.despawned.connect(func(node): event(branch, "despawned", node.name))
		branch.add_child(spawner)


func _build(data: Dictionary, branch: Node) -> Node:
	note(branch, "building", data.values())
	var thing := THING.instantiate()
	thing.name = data.name
	thing.get_node("Sync").set_multiplayer_authority(data.authority)
	thing.set_multiplayer_authority(data.authority, false)
	return thing


func _spawn(public := true) -> Node:
	var thing := THING.instantiate()
	thing.always = 1
	thing.on_change = "first"
	thing.at_spawn = 7
	thing.get_node("Sync").public_visibility = public
	server.add_child(thing, true)
	return thing


func test_spawn_synchronize_and_despawn():
	await compare(_life_cycle)


func _life_cycle():
	_add_spawners()
	await connect_all()
	var thing := _spawn()
	await hear(5)
	thing.always = 2
	await hear(2)
	thing.on_change = "second"
	thing.at_spawn = 8
	await hear(2)
	note(ann, "at_spawn", ann.get_node("Thing").at_spawn)
	thing.poke.rpc()
	await hear(2)
	thing.queue_free()
	await hear(5)


func test_late_joiner():
	await compare(_late_joiner)


func _late_joiner():
	_add_spawners()
	open(server)
	var things := [_spawn(), _spawn(), _spawn()]
	things[1].free()
	things[2].on_change = "changed"
	await hear(4)
	open(ann)
	await hear(7)
	api(ann).multiplayer_peer.close()
	await hear(4)


func test_custom_spawn_with_a_client_as_authority():
	await compare(_custom_spawn)


func _custom_spawn():
	_add_spawners()
	await connect_all()
	server.get_node("Spawner").spawn({name = "Anns", authority = id(ann), at = Vector2(1, 2)})
	await hear(5)
	ann.get_node("Anns").always = 5
	await hear(2)
	ann.get_node("Anns").on_change = "mine"
	await hear(2)
	await refused(ann, "is_multiplayer_authority", ann.get_node("Spawner").spawn.bind({}))


func test_visibility():
	await compare(_visibility)


func _visibility():
	_add_spawners()
	await connect_all()
	var thing := _spawn(false)
	var sync: MultiplayerSynchronizer = thing.get_node("Sync")
	await hear(1)
	sync.set_visibility_for(id(ann), true)
	await hear(2)
	thing.always = 2
	await hear(1)
	thing.poke.rpc()
	await hear(1)
	await refused(server, "cannot see this node", thing.rpc_id.bind(id(bob), "poke"))
	sync.public_visibility = true
	await hear(2)
	var hidden_from := [id(ann)]
	sync.add_visibility_filter(func(peer): return peer != 0 and peer not in hidden_from)
	await hear(2)
	hidden_from[0] = id(bob)
	await hear(4)


func test_synchronizer_placed_in_the_level():
	await compare(_placed)


func _placed():
	for branch in [server, ann, bob]:
		branch.add_child(THING.instantiate())
	await hear(3)
	await connect_all()
	var deltas := record(ann.get_node("Thing/Sync").delta_synchronized)
	var states := record(ann.get_node("Thing/Sync").synchronized)
	server.get_node("Thing").always = 3
	await hear(2)
	server.get_node("Thing").on_change = "third"
	await hear(2)
	assert_false(deltas.is_empty() or states.is_empty())


func test_traffic_is_stock_and_unmarked():
	await compare(_traffic)


func _traffic():
	tapped = true
	_add_spawners()
	await connect_all()
	var thing := _spawn()
	await hear(5)
	thing.always = 2
	await hear(2)
	thing.poke.rpc()
	api(ann).send_bytes(PackedByteArray([1]), 1)
	await hear(3)
	for tap in taps.values():
		assert_false(tap.sent.is_empty())
		assert_eq(tap.sent.filter(_is_marked), [])
		tap.take()
	await frames(30)
	for branch in [server, ann, bob]:
		note(branch, "30 frames", taps[branch.name].take())


func test_a_feature_does_send_the_mark():
	peer_class = ENET
	var host := add_branch()
	var tap := Tap.new(make_server_peer())
	host.multiplayer.multiplayer_peer = tap
	host.multiplayer.world.register_rpc("ping", func(): pass)
	await start_client()
	await until(func(): return tap.sent.any(_is_marked))


func _is_marked(packet: Dictionary) -> bool:
	return PackedByteArray(MARK).hex_encode() in packet.bytes.hex_encode()
