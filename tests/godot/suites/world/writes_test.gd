extends WorldTestCase
## Everyone ends with one value, whoever wrote.

const FIXED_FPS := 60
const BY_OWNER := {state_authority = TandemReplica.AUTHORITY_OWNER, properties = ["health", "aim"]}

var client: Node


class Fighter:
	extends Node

	var health := 100
	var seen := []

	@rpc("any_peer", "call_local")
	func hurt() -> void:
		health -= 10
		seen.append(health)


class Shooter:
	extends Node3D

	var ammo := 9
	var seen := []

	@rpc("any_peer")
	func fire() -> void:
		seen.append(ammo)


func before_each():
	super()
	client = await join(TYPICAL)


func test_the_servers_write_wins_over_an_owner_that_keeps_moving():
	var watching := await join(HARSH)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(client))
	var own := build(await arrival(client, thing), {step = Vector3(0.1, 0, 0)})
	await seconds(1)
	own.health = 90
	build(thing, {health = 5, position = Vector3(0, 50, 0)})
	own.aim = Vector3.UP
	await seconds(1)
	own.step = Vector3.ZERO
	await seconds(2)
	assert_between(own.position.x, 4.0, 6.0)
	for node in [thing, own, copy_of(watching, thing)]:
		assert_eq([node.health, node.aim], [5, Vector3.UP])
		assert_near(node.position, Vector3(own.position.x, 50, 0), 0.001)


func test_a_replica_can_keep_the_servers_writes_from_its_owner():
	var scene := replicated(Thing.new(), BY_OWNER.merged({send_server_writes = false}))
	var thing := world.spawn(scene, id_of(client))
	var own := await arrival(client, thing)
	thing.health = 5
	await seconds(2)
	assert_eq(own.health, 100)


func test_putting_a_clients_write_right_costs_no_traffic():
	expect_error('this client changed "items"')
	var copy := await arrival(
		client, world.spawn(replicated(Thing.new(), {properties = ["items"]}))
	)
	await seconds(2)
	var costs := []
	for meddles in [false, true]:
		var before := link_of(client).bytes_received + link_of(client).bytes_sent
		if meddles:
			copy.items.append(4)
		await seconds(2)
		costs.append(link_of(client).bytes_received + link_of(client).bytes_sent - before)
	assert_eq(copy.items, [] as Array[int])
	assert_between(costs[1], 0, costs[0] + 40)


func test_a_replica_can_let_clients_keep_their_own_changes():
	var scene := replicated(Thing.new(), {properties = ["health"], undo_client_writes = false})
	var copy := await arrival(client, world.spawn(scene))
	await seconds(1)
	build(copy, {health = 1, position = Vector3.ONE})
	await seconds(3)
	assert_eq([copy.health, copy.position], [1, Vector3.ONE])


func test_an_interpolated_integer_announces_its_change():
	var settings := {properties = ["health"], interpolated_properties = ["health"]}
	var thing := world.spawn(replicated(Thing.new(), settings))
	var copy := await arrival(client, thing)
	var changes := record(copy.get_node("TandemReplica").property_changed)
	thing.health = 99
	await seconds(1)
	assert_eq([copy.health, changes], [99, [["health", 100]]])


func test_a_call_that_changes_a_listed_property_everywhere_changes_it_once():
	var steady := [await join({latency_ms = 100.0}), await join()]
	for authority in [TandemReplica.AUTHORITY_SERVER, TandemReplica.AUTHORITY_OWNER]:
		var settings := {state_authority = authority, properties = ["health"]}
		var fighter := world.spawn(replicated(Fighter.new(), settings), id_of(steady[0]))
		await seconds(1)
		fighter.hurt.rpc()
		await seconds(1)
		fighter.health = 50
		fighter.hurt.rpc()
		fighter.hurt.rpc()
		await seconds(3)
		for node in [fighter] + steady.map(copy_of.bind(fighter)):
			assert_eq([node.seen, node.health], [[90, 40, 30], 30])


func test_an_owners_call_finds_the_quantised_property_that_it_set_before():
	var settings := BY_OWNER.merged({properties = ["ammo"], quantize = {ammo = [0, 15, 4]}}, true)
	var shooter := world.spawn(replicated(Shooter.new(), settings), id_of(client))
	var own := await arrival(client, shooter)
	await seconds(1)
	for shot in 6:
		own.ammo -= 1
		if shot % 2 == 1:
			await ticks(1)
		own.fire.rpc_id(1)
		await seconds(0.5)
	assert_eq(shooter.seen, [8, 7, 6, 5, 4, 3])


func test_a_clients_top_level_is_put_right_although_nothing_moves():
	expect_error('this client changed "top_level"')
	var copy := await arrival(client, world.spawn(replicated(Thing.new())))
	await seconds(4)
	copy.top_level = true
	await seconds(2)
	assert_false(copy.top_level)
