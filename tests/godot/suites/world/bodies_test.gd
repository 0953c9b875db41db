extends WorldTestCase
## Bodies that another peer simulates.

const FIXED_FPS := 60
const JOLT := true

var client: Node


func before_each():
	super()
	client = await join(TYPICAL)


func solid(body: Node) -> Node:
	if body is Node2D:
		return build(body, {}, [build(CollisionShape2D.new(), {shape = CircleShape2D.new()})])
	return build(body, {}, [build(CollisionShape3D.new(), {shape = BoxShape3D.new()})])


func test_a_frozen_body_stays_in_the_hand_that_carries_it():
	var hand := build(world.spawn(replicated(Thing.new())), {step = Vector3(0.1, 0, 0)})
	var scene := replicated(solid(build(RigidBody3D.new(), {freeze = true})))
	var copy := await arrival(client, world.spawn(scene, 1, null, hand))
	for i in 120:
		await frames(1)
		assert_near(copy.position, Vector3.ZERO, 0.01)
	assert_true(copy.global_position.x > 8)


func test_a_vehicle_and_its_passenger_stay_finite():
	var ground := solid(build(StaticBody3D.new(), {position = Vector3(0, -2, 0)}))
	ground.get_child(0).shape.size = Vector3(100, 1, 100)
	for branch in [server, client]:
		branch.add_child(ground.duplicate())
	ground.free()
	var wheels := [-1, 1].map(
		func(side): return build(VehicleWheel3D.new(), {position = Vector3(side, -0.5, 0)})
	)
	var car := world.spawn(replicated(solid(VehicleBody3D.new()), {}, wheels))
	var passenger := world.spawn(replicated(Node3D.new()), 1, null, car)
	var copy := await arrival(client, passenger)
	await seconds(4)
	assert_true(copy.get_parent().freeze)
	assert_near(copy.global_position, passenger.global_position, 0.1)


func test_a_subclass_of_a_body_is_frozen_too():
	var bone := world.spawn(replicated(solid(PhysicalBone2D.new())))
	assert_true((await arrival(client, bone)).freeze)


func test_a_listed_freeze_is_kept_for_when_the_client_takes_over():
	var settings := {properties = ["freeze"], state_authority = TandemReplica.AUTHORITY_OWNER}
	for type in [RigidBody2D, RigidBody3D]:
		var body := world.spawn(replicated(solid(build(type.new(), {freeze = true})), settings))
		var copy := await arrival(client, body)
		body.freeze = false
		await seconds(1)
		assert_true(copy.freeze)
		world.set_owner_peer(body, id_of(client))
		await seconds(1)
		assert_eq([body.freeze, copy.freeze], [true, false])


func test_a_platform_that_syncs_to_physics_gets_there_with_its_collider():
	var platform := world.spawn(replicated(solid(AnimatableBody3D.new())))
	var copy := await arrival(client, platform)
	platform.position = Vector3(8, 0, 0)
	await seconds(1)
	assert_near(copy.position, Vector3(8, 0, 0), 0.001)
	var ray := PhysicsRayQueryParameters3D.create(Vector3(8, 5, 0), Vector3(8, -5, 0))
	assert_eq(copy.get_world_3d().direct_space_state.intersect_ray(ray).get("collider"), copy)


func test_a_body_inside_another_gets_there_with_its_collider():
	var scene := replicated(solid(build(RigidBody3D.new(), {freeze = true})))
	var outer := world.spawn(scene)
	var inner := world.spawn(scene, 1, Vector3(4, 0, 0), outer)
	var copy := await arrival(client, inner)
	inner.position.x = 8
	for tick in 60:
		outer.position.y += 0.001
		await ticks(1)
	assert_near(copy.position, Vector3(8, 0, 0), 0.01)
	var ray := PhysicsRayQueryParameters3D.create(Vector3(8, 5, 0), Vector3(8, -5, 0))
	assert_eq(copy.get_world_3d().direct_space_state.intersect_ray(ray).get("collider"), copy)
