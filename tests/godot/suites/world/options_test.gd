extends PredictionTestCase
## Switches and arguments that the other suites leave at their defaults.

const FIXED_FPS := 60
const JOLT := true


func test_a_replica_without_auto_spawn_is_matched_by_path():
	var scene := replicated(Thing.new(), {auto_spawn = false, properties = ["health"]})
	client = await join()
	var thing := build(scene.instantiate(), {health = 7})
	server.add_child(thing)
	await seconds(1)
	assert_eq(client.get_child_count(), 0)
	var copy := scene.instantiate()
	client.add_child(copy)
	await agreement(copy, thing, ^"health")
	assert_eq(copy_of(client, thing), copy)


func test_without_interpolation_only_sent_positions_are_shown():
	client = await join()
	world.snapshot_rate = 10
	var steps := []
	for interpolate in [true, false]:
		var thing := world.spawn(replicated(Thing.new(), {interpolate = interpolate}))
		thing.step = Vector3.RIGHT
		var copy := await arrival(client, thing)
		await seconds(2)
		var places := {}
		for tick in 60:
			await ticks(1)
			places[copy.position.x] = true
		steps.append(places.size())
	assert_between(steps[0], 55, 60)
	assert_between(steps[1], 10, 11)


func test_a_parameter_of_an_animation_tree_replicates():
	var blend := AnimationNodeBlendTree.new()
	blend.add_node("run", AnimationNodeBlend2.new())
	var tree := build(
		AnimationTree.new(), {name = "AnimationTree", tree_root = blend, active = false}
	)
	var path := "AnimationTree:parameters/run/blend_amount"
	client = await join()
	var thing := world.spawn(replicated(Node3D.new(), {properties = [path]}, [tree]))
	var copy := await arrival(client, thing)
	thing.get_node("AnimationTree")["parameters/run/blend_amount"] = 0.75
	await until(
		func(): return copy.get_node("AnimationTree")["parameters/run/blend_amount"] == 0.75
	)


func test_a_spawner_without_auto_spawn_waits_for_respawn():
	var settings := {scene = replicated(Thing.new()), auto_spawn = false}
	var spawner: TandemPlayerSpawner = build(TandemPlayerSpawner.new(), settings)
	server.add_child(spawner)
	client = await join()
	await seconds(1)
	assert_true(spawner.get_player_node(1) == null and spawner.get_player_node(2) == null)
	var player := spawner.respawn(2)
	assert_eq((await arrival(client, player)).at_ready.owner, 2)
	assert_true(spawner.get_player_node(1) == null and spawner.get_player_node(2) == player)


func test_only_an_unreliable_named_call_is_lost():
	client = await join({loss = 0.5})
	var runs := {sure = 0, unsure = 0}
	for label: String in runs:
		for peer in [world, world_of(client)]:
			var count := func(): runs[label] += 1
			peer.register_rpc(label, count, TandemWorld.TARGET_OTHERS, false, label == "sure")
	for tick in 100:
		runs.keys().map(world.call_rpc)
		await ticks(1)
	await until(func(): return runs.sure == 100)
	assert_between(runs.unsure, 20, 80)


func test_an_empty_callable_removes_a_named_call():
	world.register_rpc("gone", print)
	world.register_rpc("gone", Callable())
	expect_error("call register_rpc() with that name first")
	assert_eq(world.call_rpc("gone"), ERR_DOES_NOT_EXIST)


func test_a_ray_node_in_2d_hits_each_shape_on_its_layers():
	var own_box := build(TandemHitbox2D.new(), {radius = 5})
	var ray := build(TandemRayCast2D.new(), {name = "Ray", target_position = Vector2(200, 0)})
	ray = world.spawn(replicated(Node2D.new(), {}, [ray, own_box])).get_node("Ray")
	var settings := {
		name = "Box", radius = 10, height = 60, size = Vector2(8, 80), collision_layer = 2
	}
	var scene := replicated(Node2D.new(), {}, [build(TandemHitbox2D.new(), settings)])
	var target := world.spawn(scene, 1, Vector2(100, 15))
	var distances := []
	for shape in [
		TandemHitbox2D.SHAPE_CIRCLE, TandemHitbox2D.SHAPE_CAPSULE, TandemHitbox2D.SHAPE_RECTANGLE
	]:
		target.get_node("Box").shape = shape
		distances.append(roundi(ray.cast().get("distance", -1)))
	assert_eq(distances, [-1, 90, 96])
	assert_eq([ray.cast().collider, ray.cast().normal], [target, Vector2.LEFT])
	ray.collision_mask = 1
	assert_eq(ray.cast(), {})


func test_a_half_height_makes_a_capsule():
	var post := build(Node3D.new(), {position = Vector3(0, 0, -5)})
	server.add_child(post)
	var cast := func(y): return world.raycast_past(Vector3(0, y, 0), Vector3.FORWARD)
	world.set_hitbox(post, 0.5)
	assert_eq(cast.call(0.9), {})
	world.set_hitbox(post, 0.5, 1.0)
	assert_near(cast.call(0.9).distance, 4.5, 0.001)
	assert_eq(cast.call(1.6), {})


func test_max_error_outlasts_a_smaller_correction():
	await start(TYPICAL)
	for push in [2.0, 0.5]:
		runner.position.x += push
		await seconds(1)
	assert_near(stats().last_error, 0.5, 0.001)
	assert_near(stats().max_error, 2.0, 0.001)


func test_a_client_without_an_id_yet_owns_nothing():
	peer_class = &"WebSocketMultiplayerPeer"
	port = free_port()
	client = add_branch("Client")
	client.multiplayer.multiplayer_peer = make_client_peer()
	assert_false(world_of(client).is_owner(client))
