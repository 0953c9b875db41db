extends WorldTestCase
## Random games under loss, with late joiners and a radius: each client ends as the server does.

const RandomGame := preload("support/random_game.gd")
const FIXED_FPS := 60
const JOLT := true
const TIMEOUT := 3600.0

var game: RandomGame
var compared := 0


func test_each_client_ends_with_the_servers_scene():
	allow_error("this client changed")
	var seeds := OS.get_environment("TANDEM_SEEDS").split_floats("-", false)
	for number in range(seeds[0], seeds[-1] + 1) if seeds else range(1, 9):
		var problems := await play(number)
		if problems:
			fail("seed %d: %s" % [number, "; ".join(problems.slice(0, 2))])
			if seeds.size() == 1:
				print("\n".join(game.history))
		for client in game.clients:
			link_of(client).close()
			remove_branch(client)
		server.get_node("Level").free()
		await seconds(0.5)
	print("compared %d objects" % compared)
	assert_true(compared > 0)


## Returns what differs.
func play(number: int) -> Array:
	game = RandomGame.new(self, number)
	# A client's id seeds its link.
	_next_id = 3 * number - 1
	server.add_child(game.level.instantiate())
	world.relevance_radius = game.any([0.0, 15.0 * game.unit])
	world.snapshot_rate = game.any([0, 0, 20])
	for turn in 150:
		if turn in [0, 40, 120]:
			var client := add_branch("Client")
			client.add_child(game.level.instantiate())
			game.clients.append(await join(game.any([CLEAN, TYPICAL, HARSH]), client))
		game.act()
		await ticks(game.any([0, 0, 1, 2, 10]))
	await seconds(1.5)
	game.calm()
	await seconds(4)
	var problems := []
	for client in game.clients:
		problems += differences_in_view(client)
		world.set_view(id_of(client), null, 0.0)
	await seconds(4)
	for client in game.clients:
		problems += differences(server.get_node("Level"), client.get_node("Level"))
	return problems


## What is spawned near the pawn is there and right, and what is far from it is not there.
func differences_in_view(client: Node) -> Array:
	var problems := []
	var pawn := world.get_pawn(id_of(client))
	if not pawn or not world.relevance_radius:
		return []
	for node in RandomGame.puppets(server):
		var is_nested := RandomGame.puppets(server).any(func(it): return it.is_ancestor_of(node))
		if is_nested or node.scene_file_path.is_empty():
			continue
		var copy := copy_of(client, node)
		var reach: float = node.global_position.distance_to(pawn.global_position)
		var is_owned := func(it): return world.get_owner_peer(it) == id_of(client)
		if reach < 0.95 * world.relevance_radius:
			problems += own_differences(node, copy) if copy else ["%s is missing" % node.name]
		elif reach > 1.1 * world.relevance_radius and copy and not RandomGame.puppets(node):
			problems += [] if is_owned.call(node) else ["%s is sent from afar" % node.name]
	return problems


func differences(node: Node, copy: Node) -> Array:
	var names := [node, copy].map(
		func(it): return it.get_children().map(func(one): return one.name)
	)
	if names[0] != names[1]:
		return ["%s has %s, not %s" % [copy.get_path(), names[1], names[0]]]
	var problems := own_differences(node, copy) if node is RandomGame.Puppet else []
	for index in node.get_child_count() if problems.is_empty() else 0:
		problems += differences(node.get_child(index), copy.get_child(index))
	return problems


func own_differences(node: Node, copy: Node) -> Array:
	compared += 1
	var friend: Node = node.friend if is_instance_valid(node.friend) else null
	var wanted := {
		friend = world_of(copy).get_node_by_net_id(world.get_net_id(friend)) if friend else null
	}
	for property in RandomGame.Puppet.LISTED + ["team", "top_level"]:
		wanted.get_or_add(property, value_of(node, property))
	var wrong := wanted.keys().filter(func(it): return value_of(copy, it) != wanted[it])
	wanted.global_transform = node.global_transform
	if not is_same_transform(node.global_transform, copy.global_transform):
		wrong.append("global_transform")
	if world_of(copy).get_owner_peer(copy) != world.get_owner_peer(node):
		return ["%s has another owner" % copy.get_path()]
	var label := "%s (%s, of %d)" % [copy.get_path(), node.get_class(), world.get_owner_peer(node)]
	return wrong.map(
		func(it): return "%s has %s %s, not %s" % [label, it, value_of(copy, it), wanted[it]]
	)


func value_of(node: Node, property: String) -> Variant:
	if property.begins_with("Made:"):
		return node.get_node("Made").process_priority
	return node.get(property)


## Each parent's rounded rotation adds its share, in proportion to the lever.
func is_same_transform(a: Variant, b: Variant) -> bool:
	var axes := [a, b].map(
		func(it): return [it.x, it.y] if game.flat else [it.basis.x, it.basis.y, it.basis.z]
	)
	for axis in axes[0].size():
		if not axes[0][axis].distance_to(axes[1][axis]) < 0.02 * axes[0][axis].length():
			return false
	return a.origin.distance_to(b.origin) < 0.1 * game.unit + 0.01 * a.origin.length()
