extends NetworkTestCase

const CRATES := preload("res://crates/crates.tscn")

var server: Node
var client: Node
var host: Mover
var guest: Mover


func before_each():
	own_worlds = true
	server = _add_level(host_session())
	var branch := add_branch("Client")
	branch.multiplayer.session.set_simulation(100, 0, 0)
	assert_eq(branch.multiplayer.session.join("127.0.0.1:%d" % port), OK)
	client = _add_level(branch)
	await until(func(): return _movers(client).size() == 2)
	host = _movers(server).filter(server.api.world.is_owner)[0]
	guest = _movers(client).filter(client.api.world.is_owner)[0]
	for mover in [host, guest]:
		mover.set_physics_process(false)


func _add_level(branch: Node) -> Node:
	var level := CRATES.instantiate()
	branch.add_child(level)
	return level


func _movers(level: Node) -> Array:
	return level.find_children("*", "Mover", true, false)


func _walk(mover: Mover, direction: float, done: Callable, jump := false):
	for i in 900:
		await ticks(1)
		mover.walk(direction, jump, get_physics_process_delta_time())
		if done.call():
			return
	var crates := [server.get_node("Right").position, client.get_node("Right").position]
	fail("%s ended at %s, with the crate at %s" % [get_path_to(mover), mover.position, crates])
	is_stuck = true


func test_a_crate_is_pushed_and_handed_over():
	var crate: Crate = server.get_node("Right")
	var copy: Crate = client.get_node("Right")
	await _walk(guest, 1, func(): return crate.position.x > 660)
	assert_eq(server.api.world.get_owner_peer(crate), client.multiplayer.get_unique_id())
	await _walk(guest, -1, func(): return guest.position.x < 450)
	await until(func(): return crate.position.distance_to(copy.position) < 0.5)

	var handed_over_at := crate.position.x
	await _walk(host, 1, func(): return copy.position.x > handed_over_at + 30)
	assert_eq(client.api.world.get_owner_peer(copy), 1)
	await frames(2)
	assert_eq(copy.get_node("Frame").default_color, host.get_node("Body").color)
	await until(func(): return crate.position.distance_to(copy.position) < 0.5)


func test_a_crate_out_of_reach_is_refused():
	guest.position.x = 560
	await until(func(): return server.get_node(client.get_path_to(guest)).position.x > 559)
	client.api.world.request_ownership(client.get_node("Left"))
	client.api.world.request_ownership(client.get_node("Right"))
	await until(func(): return client.api.world.is_owner(client.get_node("Right")))
	assert_eq(server.api.world.get_owner_peer(server.get_node("Left")), 1)


func test_two_players_solve_the_puzzle():
	await _walk(guest, -1, func(): return not client.get_node("Gate").visible)
	await _walk(host, 1, func(): return server.get_node("Right").position.x > 785)
	assert_false(client.get_node("Solved").visible)
	for mover in [host, guest]:
		await _walk(mover, 1, func(): return mover.position.x > 1180, true)
	await until(func(): return client.get_node("Solved").visible)
