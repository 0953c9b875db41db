extends WorldTestCase

const FIXED_FPS := 60
const JOLT := true
const TIMEOUT := 300.0
const State := preload("yard_state.gd")
const YARD := preload("res://yard/yard.tscn")

var yard: Yard
var client: Node
var own: YardPlayer


func open_yard() -> void:
	server.multiplayer.session.dedicated = true
	yard = YARD.instantiate()
	server.add_child(yard)
	await ticks(6)
	yard.get_players().map(State.rest)
	client = await join(TYPICAL)
	var theirs: Yard = YARD.instantiate()
	client.add_child(theirs)
	await until(func(): return theirs.get_players().any(world_of(client).is_owner))
	own = theirs.get_players().filter(world_of(client).is_owner)[0]


func use_beside(thing: Node3D) -> void:
	var player: YardPlayer = copy_of(server, own)
	player.position = Vector3(thing.position.x, 0, thing.position.z + 1.8)
	await seconds(1)
	await tap("use")


func tap(action: String) -> void:
	await frames(1)
	send_action(action, true)
	await frames(1)
	send_action(action, false)
	await frames(2)


func copy_of(branch: Node, node: Node) -> Node:
	return world_of(branch).get_node_by_net_id(world_of(node).get_net_id(node))


func test_a_player_throws_a_crate_and_drives_a_car_without_waiting():
	await open_yard()
	var crate: Node3D = yard.get_node("Things/Crate3")
	await use_beside(crate)
	assert_true(own.get_crate() != null)
	await seconds(1)
	crate = copy_of(server, own).get_crate()
	var start := crate.position
	await tap("use")
	assert_true(own.tree["parameters/throw/active"])
	await seconds(2)
	assert_between(crate.position.distance_to(start), 4.0, 15.0)

	await use_beside(yard.get_node("Things/Car1"))
	var car := own.get_car()
	start = car.position
	send_action("forward", true)
	await ticks(4)
	assert_between(car.linear_velocity.length(), 0.1, 2.0)
	await seconds(1)
	send_action("forward", false)
	await tap("use")
	assert_eq(own.get_car(), null)
	await until(func(): return copy_of(server, car).linear_velocity.length() < 0.05)
	assert_between(car.position.distance_to(start), 3.0, 30.0)
	assert_near(car.position, copy_of(server, car).position, 0.05)


func test_a_player_takes_the_place_of_a_bot_and_gives_it_back():
	await open_yard()
	var teams := func(): return yard.get_players().filter(func(it): return it.team == 0).size()
	var bots := func(): return yard.get_players().filter(func(it): return it.is_bot).size()
	await seconds(1)
	assert_eq([yard.get_players().size(), teams.call()], [4, 2])
	var before: int = bots.call()
	client.multiplayer.multiplayer_peer.close()
	await until(func(): return bots.call() == before + 1)
	assert_eq([yard.get_players().size(), teams.call()], [4, 2])


func test_bots_carry_drive_and_score():
	yard = YARD.instantiate()
	server.add_child(yard)
	await until(func(): return yard.get_players().size() == Yard.PLACES)
	var tallies := yard.get_players().map(State.tally)
	for key in ["carrying", "driving"]:
		await until(func(): return tallies.any(func(tally): return tally[key] > 0), 30.0, key)
	yard.ball.position = Vector3(22, 1, 0)
	await until(func(): return not yard.get_node("Hud/Score").text.begins_with("0"))
	assert_between(yard.ball.position.x, -1.0, 1.0)
