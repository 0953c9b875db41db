extends WorldTestCase
## Owners with authority, handovers and rigid bodies.

const FIXED_FPS := 60
const JOLT := true
const BY_OWNER := {state_authority = TandemReplica.AUTHORITY_OWNER, properties = ["health"]}


func ball(flat: bool, settings := {}) -> PackedScene:
	var body: Node = RigidBody2D.new() if flat else RigidBody3D.new()
	var shape: Node = CollisionShape2D.new() if flat else CollisionShape3D.new()
	shape.shape = CircleShape2D.new() if flat else SphereShape3D.new()
	build(body, {gravity_scale = 0, linear_damp_mode = 1, angular_damp_mode = 1}, [shape])
	return replicated(body, settings)


func test_an_owner_with_authority_moves_it_for_everyone():
	var owning := await join(TYPICAL)
	var watching := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(owning))
	var own := await arrival(owning, thing)
	var seen := await arrival(watching, thing)
	own.step = Vector3(0.1, 0, 0)
	own.health = 9
	await seconds(2)
	assert_near(own.position.x, 12.0, 0.11, "nothing pulls the owner back")
	assert_between(seen.position.x, 9.0, 12.0)
	own.step = Vector3.ZERO
	await agreement(seen, own, ^"position")
	assert_eq([thing.health, seen.health], [9, 9])
	assert_near(thing.position, own.position, 0.001)


func test_r6_a_handover_ignores_the_old_owner_and_does_not_stall():
	var first := await join(HARSH)
	var second := await join(CLEAN)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(first))
	var old := await arrival(first, thing)
	var new := await arrival(second, thing)
	var changes := record(world_of(first).owner_changed)
	old.step = Vector3(0.1, 0, 0)
	await seconds(1)
	assert_eq(world.set_owner_peer(thing, id_of(second)), OK)
	var handed_at: float = thing.position.x
	old.health = 1
	await until(func(): return world_of(second).is_owner(new))
	new.step = Vector3(0, 0.1, 0)
	await seconds(0.2)
	assert_between(thing.position.y, 0.5, 1.3)
	await until(func(): return changes == [[old, id_of(second)]])
	old.step = Vector3.ZERO
	new.step = Vector3.ZERO
	await agreement(old, new, ^"position")
	assert_near(thing.position.x, handed_at, 0.11)
	assert_eq([thing.health, old.health], [100, 100])


func test_requests_go_through_the_filter_and_a_release_keeps_the_last_state():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER))
	var copy := await arrival(client, thing)
	assert_eq(world_of(client).request_ownership(copy), OK)
	await seconds(1)
	assert_eq(world.get_owner_peer(thing), 1)
	expect_error("Cannot release")
	assert_eq(world_of(client).release_ownership(copy), ERR_UNAUTHORIZED)

	thing.get_node("TandemReplica").ownership_filter = func(peer): return peer != 1
	world_of(client).request_ownership(copy)
	await until(func(): return world_of(client).is_owner(copy))
	assert_eq(world.request_ownership(thing), ERR_UNAUTHORIZED)
	build(copy, {position = Vector3(1, 2, 3), health = 5})
	assert_eq(world_of(client).release_ownership(copy), OK)
	await until(func(): return world_of(client).get_owner_peer(copy) == 1)
	await seconds(1)
	assert_eq([thing.position, thing.health], [Vector3(1, 2, 3), 5])
	assert_eq(copy.position, thing.position)
	assert_eq(thing.get_multiplayer_authority(), 1)


func test_what_the_server_writes_just_before_a_handover_goes_with_it():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER))
	var copy := await arrival(client, thing)
	var changes := record(thing.get_node("TandemReplica").property_changed)
	for turn in [1, 2]:
		world.set_owner_peer(thing, 1)
		build(thing, {position = Vector3(turn, 2, 3), health = turn})
		world.set_owner_peer(thing, id_of(client))
		await seconds(1)
		for node in [thing, copy]:
			assert_eq([node.position, node.health], [Vector3(turn, 2, 3), turn])
	assert_eq(changes, [["health", 100], ["health", 1]])


func test_an_object_is_picked_up_and_dropped_where_the_server_says():
	var client := await join(TYPICAL)
	var hand := world.spawn(replicated(Node3D.new()), 1, Vector3(100, 0, 0))
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), 1, Vector3(101, 0, 0))
	var copy := await arrival(client, thing)
	var onlookers := await arrival(await join(TYPICAL), thing)
	for step in [[hand, id_of(client)], [server, 1]]:
		thing.reparent(step[0])
		world.set_owner_peer(thing, step[1])
		for i in 120:
			await frames(1)
			for node in [thing, copy, onlookers]:
				assert_near(node.global_position, Vector3(101, 0, 0), 0.001)
		assert_eq(world_of(client).get_owner_peer(copy), step[1])


func test_a_handover_does_not_disturb_the_order_of_moves():
	var client := await join(TYPICAL)
	var outer := world.spawn(replicated(Thing.new(), BY_OWNER))
	var inner := world.spawn(replicated(Node3D.new()), 1, null, outer)
	var copy := await arrival(client, inner)
	inner.reparent(server)
	outer.reparent(inner)
	world.set_owner_peer(outer, id_of(client))
	await seconds(1)
	assert_eq(copy_of(client, outer).get_parent(), copy)


func test_an_object_that_was_hidden_from_its_owner_follows_it_again():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(client))
	(await arrival(client, thing)).step = Vector3(0.1, 0, 0)
	await seconds(3)
	for is_visible in [false, true]:
		thing.get_node("TandemReplica").set_visible_to(0, is_visible)
		await seconds(1)
	copy_of(client, thing).position.y = 5.0
	await seconds(1)
	assert_eq(thing.position.y, 5.0)


func test_a_released_object_is_never_drawn_where_it_was_taken():
	var client := await join(TYPICAL)
	world.snapshot_rate = 10
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(client))
	var copy := await arrival(client, thing)
	copy.position.x = 50.0
	await seconds(2)
	world_of(client).release_ownership(copy)
	for i in 90:
		await frames(1)
		assert_near(copy.position.x, 50.0, 0.001)
	assert_false(world_of(client).is_owner(copy))


func test_an_object_that_a_client_simulates_stays_put_when_it_is_reparented():
	var client := await join(TYPICAL)
	var ship := world.spawn(replicated(Node3D.new()), 1, Vector3(100, 0, 0))
	var thing := world.spawn(replicated(Thing.new(), BY_OWNER), id_of(client), Vector3(101, 0, 0))
	var copy := await arrival(client, thing)
	var onlookers := await arrival(await join(TYPICAL), thing)
	thing.reparent(ship)
	for i in 120:
		await frames(1)
		assert_near(onlookers.global_position, Vector3(101, 0, 0), 0.001)
	assert_eq(copy.get_parent(), copy_of(client, ship))
	for node in [thing, copy]:
		assert_near(node.global_position, Vector3(101, 0, 0), 0.001)


func test_a_client_changes_nothing_without_authority():
	var client := await join()
	var thing := world.spawn(replicated(Thing.new(), {properties = ["health"]}), id_of(client))
	var copy := await arrival(client, thing)
	await seconds(0.5)
	var warnings := ['this client changed "position"', 'this client changed "health"']
	warnings.map(expect_error)
	for turn in 2:
		build(copy, {position = Vector3.ONE, health = 1})
		await seconds(2)
		for node in [thing, copy]:
			assert_eq([node.position, node.health], [Vector3.ZERO, 100])
	assert_eq(warnings.map(error_count), [1, 1])


func test_an_owner_cannot_change_the_type_of_a_value():
	var client := await join()
	var settings := BY_OWNER.merged({properties = ["anything", "health"]}, true)
	var scene := replicated(Thing.new(), settings)
	var thing := world.spawn(scene, id_of(client), null, null, {anything = 1.5})
	var copy := await arrival(client, thing)
	for hostile in ["text", NAN]:
		build(copy, {anything = hostile, health = copy.health - 1})
		await agreement(thing, copy, ^"health")
		assert_eq(thing.anything, 1.5)


func test_a_rigid_body_is_frozen_where_remote_and_keeps_flying_on_handover():
	var client := await join(TYPICAL)
	for flat in [false, true]:
		var body := world.spawn(ball(flat, {state_authority = TandemReplica.AUTHORITY_OWNER}))
		var velocity = Vector2(60, 0) if flat else Vector3(3, 0, 0)
		var spin = 2.0 if flat else Vector3(0, 2, 0)
		build(body, {linear_velocity = velocity, angular_velocity = spin})
		var copy := await arrival(client, body)
		for owner_peer in [id_of(client), 1]:
			await seconds(1)
			world.set_owner_peer(body, owner_peer)
			await seconds(1)
			var simulated: Node = body if owner_peer == 1 else copy
			assert_eq([body.freeze, copy.freeze], [simulated != body, simulated != copy])
			assert_near(simulated.linear_velocity, velocity, 0.01 * velocity.x)
			assert_near(simulated.angular_velocity, spin, 0.02)
			assert_near(copy.position, body.position, 0.4 * velocity.x)
		world.despawn(body)


func test_velocities_are_sent_on_request():
	var client := await join()
	var walker := world.spawn(replicated(CharacterBody3D.new(), {sync_velocity = true}))
	var settings := {sync_velocity = true, sync_angular_velocity = true, freeze_remote = false}
	var body := world.spawn(ball(false, settings), 1, Vector3(9, 0, 0))
	await arrival(client, body)
	walker.velocity = Vector3(1, 2, 3)
	build(body, {linear_velocity = Vector3.UP, angular_velocity = Vector3.RIGHT})
	await seconds(0.5)
	assert_near(copy_of(client, walker).velocity, walker.velocity, 0.004)
	assert_near(copy_of(client, body).linear_velocity, Vector3.UP, 0.004)
	assert_near(copy_of(client, body).angular_velocity, Vector3.RIGHT, 0.004)
	assert_false(copy_of(client, body).freeze)
