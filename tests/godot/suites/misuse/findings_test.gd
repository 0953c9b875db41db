extends NetworkTestCase
## The right outcome of calls for which the sweeps only see that nothing breaks.

const RELEASE := true


class Echo:
	extends Node

	var heard := []

	@rpc("any_peer")
	func hear(value):
		heard.append(value)


func test_a_stock_rpc_takes_as_deep_an_argument_as_the_engine_can_encode():
	var sides := [start_server(), await start_client()]
	for side in sides:
		side.add_child(Echo.new())
		side.get_child(0).name = "Echo"
	var echo: Echo = sides[0].get_child(0)
	var deepest := [1]
	for depth in 1023:
		deepest = [deepest]
	var knot := {}
	knot.itself = knot
	after(func(): knot.clear())
	for value in [[deepest], knot, {1: deepest}]:
		expect_error("an argument contains itself, or is nested more than 1024 deep")
		assert_eq(sides[1].get_child(0).rpc("hear", value), ERR_INVALID_PARAMETER)
	assert_eq(sides[1].get_child(0).rpc("hear", deepest), OK)
	await until(func(): return echo.heard.size() == 1)


func test_the_games_environment_is_left_alone():
	assert_false(OS.has_environment("GDRUST_SUPPRESSED_WARNINGS"))


func test_a_container_is_given_the_declared_type():
	var replica := TandemReplica.new()
	var predictor = TandemPredictor.new()
	after(replica.free)
	after(predictor.free)
	var ranges: Dictionary[String, Array] = {"health": [0, 100, 8]}
	replica.set("quantize", ranges)
	assert_eq(replica.quantize, {"health": [0, 100, 8]})
	replica.quantize = ranges
	assert_false(replica.quantize.is_typed())
	predictor.visuals = ["Mesh", ^"Camera"]
	expect_error("TandemPredictor.set_visuals(): visuals must hold only values of type NodePath")
	predictor.visuals = [1]
	assert_eq(predictor.visuals, [^"Mesh", ^"Camera"])


func test_an_api_can_move_to_another_branch_from_inside_its_signal():
	var server := start_server()
	var api: TandemMultiplayer = server.multiplayer
	var other := Node.new()
	add_child(other)
	api.peer_packet.connect(func(_peer, _bytes): server.multiplayer.set_root_node(other))
	(await start_client()).multiplayer.send_bytes(PackedByteArray([1]))
	await until(func(): return other.multiplayer == api)
	assert_ne(server.multiplayer, api)
	get_tree().set_multiplayer(null, other.get_path())


func test_a_node_may_be_freed_from_inside_its_own_setter():
	var server := start_server()
	var client := await start_client()
	var thing := Node.new()
	thing.name = "Thing"
	server.add_child(thing)
	var world: TandemWorld = server.multiplayer.world
	world.replicate(thing)
	await until(func(): return server.multiplayer.session.get_client_count() == 1)
	await ticks(2)
	world.owner_changed.connect(func(node, _peer): node.free())
	thing.get_child(0).owner_peer = client.multiplayer.get_unique_id()
	assert_false(is_instance_valid(thing))


func test_the_peer_may_be_taken_away_from_inside_the_auth_callback():
	var server := start_server()
	var client := add_branch()
	var seen := []
	server.multiplayer.auth_callback = func(_peer, _data):
		server.multiplayer.multiplayer_peer = null
		seen.append(server.multiplayer.has_multiplayer_peer())
	client.multiplayer.auth_callback = print
	client.multiplayer.multiplayer_peer = make_client_peer()
	await until(func(): return client.multiplayer.get_authenticating_peers())
	client.multiplayer.send_auth(1, PackedByteArray([1]))
	await until(func(): return seen)
	assert_eq([seen, server.multiplayer.has_multiplayer_peer()], [[false], false])
