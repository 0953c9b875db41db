extends GroupTestCase
## Carrying and throwing. The player's `fire` takes the crate, or throws what it holds.

const FIXED_FPS := 60
const JOLT := true

var crate: Node


## Notes something after all else in each frame, as the frame will be drawn.
class Witness:
	extends Node

	var look: Callable

	func _process(_delta: float) -> void:
		look.call_deferred()


func watch(look_at: Callable) -> Node:
	var witness := build(Witness.new(), {look = look_at, process_priority = 1000})
	add_child(witness)
	return witness


func socket(name := "Hand") -> Node:
	return build(Node2D.new() if flat else Node3D.new(), {name = name, position = at(0.7, 0.6)})


func hand(node: Node) -> Node:
	return node.get_node("Look/Hand")


func carrier_scene(settings := {}) -> PackedScene:
	var root := pusher_scene(settings).instantiate()
	root.get_node("Look").add_child(socket())
	root.scene_file_path = ""
	return pack(root)


## From now on the node's `fire` takes or throws its own peer's copy of the crate.
func arm(node: Node) -> void:
	var local := world_of(node)
	var id := world.get_net_id(crate)
	node.trigger = func():
		var item := local.get_node_by_net_id(id)
		if item in local.get_attached(node):
			local.detach(item, at(6, 3))
		elif not local.get_socket(item):
			local.attach(item, hand(node))


func begin(crate_settings := NEARBY, link := TYPICAL) -> Node:
	await enter(link)
	crate = world.spawn(crate_scene(crate_settings), 1, at(2, 0.5))
	await play(carrier_scene())
	[runner, own].map(arm)
	return copy_of(client, crate)


func press() -> void:
	own.get_node("Input").fire = true
	await frames(2)


## In metres, from where the item is drawn to its holder's hand.
func gap(item: Node, holder: Node) -> float:
	return metres(item.get_node("Look").global_position.distance_to(hand(holder).global_position))


func carry_and_throw(crate_settings: Dictionary) -> void:
	var copy := await begin(crate_settings)
	var other := await enter(TYPICAL)
	await press()
	assert_eq([world_of(client).get_attached(own), world.get_attached(runner)], [[copy], []])
	var pairs := [[copy, own], [crate, runner]]
	var gaps := []
	var witness := watch(
		func():
			for pair in pairs.filter(func(it): return world_of(it[0]).get_socket(it[0])):
				gaps.append(gap(pair[0], pair[1]))
	)
	steer(own, 1.0)
	await seconds(1)
	pairs.append([copy_of(other, crate), copy_of(other, runner)])
	var late := await enter(TYPICAL)
	pairs.append([await arrival(late, crate), await arrival(late, runner)])
	own.get_node("Input").yaw = 0.7
	await seconds(1)
	for pair in pairs:
		assert_eq(world_of(pair[0]).get_attached(pair[1]), [pair[0]])
	var corrections: int = stats().corrections
	var path := []
	witness.free()
	witness = watch(func(): path.append(copy.get_node("Look").global_position))
	await press()
	assert_eq([world_of(client).get_attached(own), world.get_attached(runner)], [[], [crate]])
	steer(own, 0.0)
	await seconds(0.6)
	witness.free()
	# No frame moves it further than it flies, nor backwards.
	for index in range(1, path.size()):
		assert_between(metres(path[index].x - path[index - 1].x), -0.001, 0.11, str(index))
	await seconds(3.2)
	assert_between(gaps.max(), 0.0, 0.001)
	assert_between(stats().corrections - corrections, 0, 0)
	assert_between(metres(crate.position.x - runner.position.x), 3.0, 15.0)
	for pair in pairs:
		assert_null_socket(pair[0])
		assert_between(metres(pair[0].position.distance_to(crate.position)), 0.0, 0.02)
	assert_eq([crate.freeze, crate.get_collision_exceptions()], [false, []])


func assert_null_socket(item: Node) -> void:
	assert_eq(world_of(item).get_socket(item), null)


func test_a_crate_stays_in_the_hand_everywhere_and_is_thrown_without_a_jump():
	await carry_and_throw(NEARBY)


func test_so_does_one_that_is_not_predicted_otherwise():
	await carry_and_throw({})
	assert_false(is_predicted(copy_of(client, crate)))


func test_so_does_one_in_2d():
	flat = true
	await carry_and_throw(NEARBY)


func test_so_does_one_that_is_forecast():
	ProjectSettings.set_setting(REPLAY_SETTING, false)
	await carry_and_throw(NEARBY)


## The watcher predicts the thrower, and so has the crate in flight as soon as it has it thrown.
func throw_at_once(is_watcher_the_thrower: bool) -> void:
	await enter(TYPICAL)
	crate = world.spawn(crate_scene({}), 1, at(2, 0.5))
	await play(carrier_scene(NEARBY))
	var watcher := client
	if not is_watcher_the_thrower:
		watcher = await enter(TYPICAL)
		await give(watcher, pusher_scene(), -2, 1)
		await seconds(2)
		arm(copy_of(watcher, runner))
	[runner, own].map(arm)
	var copy := copy_of(watcher, crate)
	var path := []
	await press()
	await frames(3)
	# A replay begins before the crate is taken, and ends after it is thrown.
	runner.position.x += at(0.03, 0).x
	await press()
	await until(func(): return copy.linear_velocity.x > 0 and not world_of(copy).get_socket(copy))
	await seconds(0.0 if is_watcher_the_thrower else 0.15)
	watch(func(): path.append(copy.get_node("Look").global_position))
	await seconds(0.4)
	for index in range(1, path.size()):
		assert_between(metres(path[index].x - path[index - 1].x), 0.07, 0.13, str(index))
	await seconds(4)
	assert_false(is_predicted(copy))
	assert_between(metres(copy.position.distance_to(crate.position)), 0.0, 0.02)


func test_a_crate_that_is_thrown_as_soon_as_it_is_taken_flies_at_once():
	await throw_at_once(true)


func test_so_does_one_that_is_thrown_in_2d():
	flat = true
	await throw_at_once(true)


func test_so_does_one_that_is_thrown_in_a_forecast():
	ProjectSettings.set_setting(REPLAY_SETTING, false)
	await throw_at_once(true)


func test_so_does_one_that_a_friend_throws():
	await throw_at_once(false)


func test_a_crate_stays_in_the_hand_under_physics_interpolation():
	get_tree().physics_interpolation = true
	after(func(): get_tree().physics_interpolation = false)
	var copy := await begin({})
	await press()
	steer(own, 1.0)
	for i in 40:
		await frames(1)
		var drawn := [copy, hand(own)].map(func(it): return it.get_global_transform_interpolated())
		assert_near(drawn[0].origin, drawn[1].origin, 0.001 if i > 1 else 0.1, str(i))


func test_what_a_tick_spawns_can_be_held_at_once():
	await begin()
	var scene := crate_scene({})
	for node in [runner, own]:
		node.trigger = func():
			var made: Node = node.get_node("TandemPredictor").spawn(scene, at(0, 3))
			world_of(node).attach(made, hand(node))
	await press()
	var held := world_of(client).get_attached(own)
	steer(own, -1.0)
	for i in 60:
		await ticks(1)
		assert_eq(world_of(client).get_attached(own), held)
	assert_eq(held, [copy_of(client, world.get_attached(runner)[0])])
	assert_between(gap(held[0], own), 0.0, 0.001)


func test_a_crate_on_a_bone_is_drawn_in_each_frames_pose():
	var skeleton := build(Skeleton3D.new(), {name = "Look"})
	skeleton.add_bone("arm")
	build(skeleton, {}, [build(BoneAttachment3D.new(), {name = "Hand", bone_name = "arm"})])
	var holder := world.spawn(replicated(Node3D.new(), {}, [skeleton]))
	crate = world.spawn(crate_scene({}))
	world.attach(crate, hand(holder))
	var gaps := []
	var note := func(): gaps.append(gap(crate, holder))
	watch(
		func():
			holder.get_node("Look").set_bone_pose_position(0, Vector3.RIGHT * gaps.size() * 0.1)
			# The engine passes moves on after the deferred calls.
			get_tree().create_timer(0).timeout.connect(note)
	)
	await frames(20)
	assert_between(gaps.max(), 0.0, 0.001)
	assert_between(crate.position.x, 1.0, 3.0)


func test_what_the_server_denies_is_undone():
	for settings in [NEARBY, {}]:
		var copy := await begin(settings)
		runner.trigger = Callable()
		await press()
		assert_eq(world_of(client).get_socket(copy), hand(own))
		await seconds(1)
		assert_null_socket(copy)
		assert_near(copy.position, crate.position, 0.02)
		assert_eq(stats().last_mismatch, "attachment")

		assert_eq(world.attach(crate, hand(runner)), OK)
		await until(func(): return world_of(client).get_socket(copy))
		await seconds(0.5)
		await press()
		assert_null_socket(copy)
		await seconds(1)
		assert_between(gap(copy, own), 0.0, 0.001)
		[crate, runner].map(world.despawn)
		client = null
		server.get_node("Level").free()


func test_of_two_who_reach_for_a_crate_one_has_it_everywhere():
	var copy := await begin()
	var other := await enter(HARSH)
	var rival := await give(other, carrier_scene(), 4, 1)
	await seconds(2)
	rival.map(arm)
	rival[1].get_node("Input").fire = true
	await press()
	assert_eq(world_of(other).get_attached(rival[1]), [copy_of(other, crate)])
	await seconds(2)
	assert_eq(world_of(client).get_attached(own), [copy])
	assert_eq(world_of(other).get_socket(copy_of(other, crate)), hand(copy_of(other, runner)))


func test_it_is_dropped_where_it_is_when_its_holder_goes():
	var copy := await begin()
	await press()
	await seconds(1)
	var place: Vector3 = crate.position
	runner.queue_free()
	await seconds(3)
	for item in [crate, copy]:
		assert_null_socket(item)
		assert_near(item.position, Vector3(place.x, 0.5, place.z), 0.05)


func test_it_follows_a_socket_that_moves_late_in_the_frame_and_a_chain_of_holders():
	client = await join(TYPICAL)
	var scene := replicated(Node3D.new(), {}, [build(look(), {}, [socket()])])
	var chain := [world.spawn(scene), world.spawn(scene), world.spawn(scene)]
	assert_eq(
		[world.attach(chain[0], hand(chain[1])), world.attach(chain[1], hand(chain[2]))], [0, 0]
	)
	await seconds(1)
	var copies := chain.map(func(node): return copy_of(client, node))
	for root in [chain[2], copies[2]]:
		hand(root).create_tween().tween_property(hand(root), "rotation:y", 6.0, 1.0)
	for i in 50:
		await ticks(1)
		for nodes in [chain, copies]:
			assert_between(maxf(gap(nodes[0], nodes[1]), gap(nodes[1], nodes[2])), 0.0, 0.001)
	assert_true(copies[0].global_basis.is_equal_approx(hand(copies[2]).global_basis))


func test_a_predicted_player_rides_in_a_seat_without_corrections():
	await begin()
	var bus := world.spawn(replicated(Thing.new(), {}, [build(look(), {}, [socket()])]))
	bus.step = Vector3(0.2, 0, 0)
	await seconds(0.5)
	world.attach(runner, hand(bus))
	await seconds(1)
	var corrections: int = stats().corrections
	await seconds(2)
	await frames(2)
	assert_eq(world_of(client).get_socket(own), hand(copy_of(client, bus)))
	assert_eq(stats().corrections, corrections)
	world.detach(runner, Vector3.ZERO)
	await seconds(2)
	assert_near(own.position, runner.position, 0.01)


func test_a_crate_that_a_client_simulates_is_carried_and_thrown_by_the_server():
	await enter(TYPICAL)
	var both := await give(client, crate_scene({state_authority = 1}), 0, 0.5)
	var crane := world.spawn(
		replicated(Node3D.new(), {}, [build(look(), {}, [socket()])]), 1, at(0, 2)
	)
	await seconds(1)
	world.attach(both[0], hand(crane))
	await seconds(1)
	assert_between(maxf(gap(both[0], crane), gap(both[1], copy_of(client, crane))), 0.0, 0.001)
	world.detach(both[0], at(5, 0))
	await seconds(4)
	assert_between(both[1].position.x, 3.0, 8.0)
	assert_near(both[0].position, both[1].position, 0.01)


func test_offline_an_item_keeps_its_holders_velocity_and_its_own_settings():
	server.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	var holder := world.spawn(carrier_scene())
	crate = world.spawn(crate_scene({}))
	assert_eq(world.attach(crate, hand(holder)), OK)
	assert_eq([crate.freeze, holder.get_collision_exceptions()], [true, [crate]])
	holder.velocity = Vector3(1, 2, 3)
	assert_eq([world.detach(crate), world.detach(crate)], [OK, ERR_DOES_NOT_EXIST])
	assert_eq([crate.freeze, crate.freeze_mode, crate.linear_velocity], [false, 0, holder.velocity])


func test_a_wrong_call_says_why():
	var copy := await begin()
	var flat_holder := world.spawn(replicated(Node2D.new()))
	world.attach(crate, hand(runner))
	var rows := [
		[world.attach.bind(server, hand(runner)), "it must be a 2D or 3D node in the tree"],
		[world.attach.bind(crate, null), "the socket must be a 2D or 3D node inside"],
		[world.attach.bind(crate, flat_holder), "both 2D or both 3D"],
		[world.attach.bind(runner, crate.get_node("Look")), "the socket moves with it"],
		[world.detach.bind(crate, Vector2.ONE), "the velocity must be null"],
		[world_of(client).attach.bind(copy, hand(own)), "works only inside the _tandem_tick"],
	]
	for row in rows:
		expect_error(row[1])
		assert_ne(row[0].call(), OK)
	expect_error("can hold at most 32")
	var pebble := replicated(Node3D.new())
	var results := range(32).map(func(_i): return world.attach(world.spawn(pebble), hand(runner)))
	assert_eq(results.count(OK), 31)
