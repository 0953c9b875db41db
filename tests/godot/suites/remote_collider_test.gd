extends NetworkTestCase
## A rigid body that was simulated before it became a copy must take its collider along.

const JOLT := true


func _check_that_the_collider_follows(type: StringName, target, physics: Object):
	own_worlds = true
	var bodies := []
	for branch in [add_branch("Server"), add_branch("Client")]:
		var body: Node = ClassDB.instantiate(type)
		body.name = "Body"
		body.gravity_scale = 0
		body.can_sleep = false
		branch.add_child(body)
		branch.multiplayer.world.replicate(body)
		bodies.append(body)
	await ticks(3)
	start_server(bodies[0].get_parent())
	await start_client(bodies[1].get_parent())
	await until(func(): return bodies[1].freeze)
	physics.body_set_state(bodies[0].get_rid(), 0, bodies[0].transform.translated(target))
	var collider_at := func(): return physics.body_get_state(bodies[1].get_rid(), 0).origin
	await until(func(): return collider_at.call().distance_to(target) < 0.1)


func test_in_2d():
	await _check_that_the_collider_follows(&"RigidBody2D", Vector2(100, 0), PhysicsServer2D)


func test_in_3d():
	await _check_that_the_collider_follows(&"RigidBody3D", Vector3(10, 0, 0), PhysicsServer3D)
