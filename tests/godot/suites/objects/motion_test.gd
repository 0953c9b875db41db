extends "res://suites/objects/objects_case.gd"
## Smooth objects, the shared clock and the grid.

var ai: TandemAIRepository
var ann: TandemClientRepository
var bob: TandemClientRepository


func before_each():
	var port := start_server().get_port()
	ai = await start_ai()
	ai.create_global_object("Gate", GATE)
	ann = await join(port)
	bob = await join(port)
	var mover := TandemSmoothObject.new()
	mover.add_child(Node3D.new())
	mover.get_child(0).owner = mover
	var grid := TandemGridObject.new()
	grid.cell_size = 10
	grid.grid_size = 8
	for view in [["Mover", mover], ["Cart", mover], ["Place", grid]]:
		var scene := PackedScene.new()
		scene.pack(view[1])
		ai.register_view(view[0] + "AI", scene)
		ann.register_view(view[0], scene)
		bob.register_view(view[0], scene)
	mover.free()
	grid.free()


func test_the_clients_share_the_servers_clock():
	await until(func(): return absf(ai.get_network_time() - ann.get_network_time()) < 0.05)
	assert_near(ann.get_network_time(), Time.get_unix_time_from_system(), 5.0)


func test_others_see_an_owners_movement_in_finer_steps_than_it_is_sent():
	var mover := ai.create_object("Mover", 1, 5)
	ai.set_owner_client(mover, ann.get_meta("id"))
	await look(bob, 1, [5])
	var own := ann.get_object(mover.object_id)
	var seen := bob.get_object(mover.object_id)
	assert_eq([mover.is_sending(), own.is_sending(), seen.is_sending()], [false, true, false])
	own.send_rate = 4
	seen.send_rate = 4
	var sent := {}
	var drawn := {}
	while sent.size() < 8 or drawn.size() < 3 * sent.size():
		own.target.position.x += 0.05
		own.target.rotate_y(0.01)
		await frames(1)
		sent[mover.target.position.x] = true
		drawn[seen.target.position.x] = true
		if not assert_true(sent.size() < 120, "the steps never became finer"):
			return
	var sorted := drawn.keys()
	sorted.sort()
	assert_eq(drawn.keys(), sorted, "it never goes back")
	await until(func(): return seen.target.position.distance_to(own.target.position) < 0.002)
	assert_near(seen.target.quaternion, own.target.quaternion, 0.01)

	mover.teleport(Transform3D(Basis(), Vector3(0, 500, 0)))
	var heights := {}
	var has_landed := func():
		heights[seen.target.position.y] = true
		return seen.target.position.y == 500 and own.target.position.y == 500
	await until(has_landed)
	assert_eq(heights.keys(), [0.0, 500.0])


func test_poses_that_were_on_their_way_do_not_undo_a_teleport():
	var mover := ai.create_object("Mover", 1, 5)
	ai.set_owner_client(mover, ann.get_meta("id"))
	await until(func(): return ann.get_object(mover.object_id))
	var own := ann.get_object(mover.object_id)
	own.send_rate = 60
	for height in range(1, 6):
		mover.teleport(Transform3D(Basis(), Vector3(0, 100 * height, 0)))
		for frame in 30:
			own.target.position.x += 0.05
			await frames(1)
			assert_eq(mover.get_pose().origin.y, 100.0 * height)
		await until(func(): return own.target.position.y == 100.0 * height)
	own.target.position.x = 70.0
	await until(func(): return mover.get_pose().origin.x == 70.0)


func test_prediction_draws_past_the_last_pose_and_settles_after_a_stop():
	var mover := ai.create_object("Mover", 1, 5)
	mover.send_rate = 4
	await look(ann, 1, [5])
	await look(bob, 1, [5])
	var predicted := ann.get_object(mover.object_id)
	var delayed := bob.get_object(mover.object_id)
	predicted.prediction = true
	var lead := func(view): return view.target.position.x - view.get_pose().origin.x
	var start := ai.get_network_time()
	var leads := []
	var is_ahead := func():
		mover.target.position.x = ai.get_network_time() - start
		leads.append(lead.call(delayed))
		return lead.call(predicted) > 0.05 and delayed.target.position.x > 0.5
	await until(is_ahead)
	assert_true(leads.max() < 0.001, "without prediction it is never past its last pose")
	for view in [predicted, delayed]:
		await until(func(): return view.target.position.distance_to(mover.target.position) < 0.002)
	await until(func(): return absf(lead.call(predicted)) < 0.0001)


func test_the_ai_can_move_an_object_that_has_an_owner():
	var mover := ai.create_object("Cart", 1, 5)
	mover.ai_controls = true
	ai.set_owner_client(mover, ann.get_meta("id"))
	await until(func(): return ann.get_object(mover.object_id))
	var own := ann.get_object(mover.object_id)
	assert_eq([mover.is_sending(), own.is_sending()], [true, false])
	mover.target.position.z = 3
	await until(func(): return own.target.position == Vector3(0, 0, 3))
	expect_error("only the AI, or a client that may send setPose")
	own.teleport(Transform3D())


func test_an_avatar_sees_the_cells_around_it_as_it_walks():
	var grid := ai.create_object("Place", 0, 1)
	var posts := []
	for x in [-35, -5, 5, 15, 35]:
		posts.append(ai.create_object("Thing", 0, 0))
		grid.place(posts.back(), Vector3(x, 0, 5))
	var ids := posts.map(func(post): return post.object_id)
	var avatar := ai.create_object("Mover", grid.object_id, 0)
	avatar.teleport(Transform3D(Basis(), Vector3(5, 0, 5)))
	assert_eq(avatar.zone, 1000 + 4 * 8 + 4)
	ai.set_owner_client(avatar, ann.get_meta("id"))
	var handle := await look(ann, 0, [1])
	await until(func(): return things(ann).keys() == ids.slice(1, 4))
	var own := ann.get_object(avatar.object_id)
	own.target.position.x = 25
	await until(func(): return things(ann).keys() == ids.slice(3))
	assert_eq([avatar.zone, own.zone], [1038, 1038])
	ann.get_object(grid.object_id).view_radius = 7
	await until(func(): return things(ann).keys() == ids)
	ann.remove_interest(handle)
	await until(func(): return things(ann).is_empty())
	assert_eq(ann.get_object(avatar.object_id), own)


func test_a_smooth_object_without_its_field_says_what_to_declare():
	ai.register_view("ThingAI", TandemSmoothObject)
	expect_error("its dclass needs: setPose(uint32 time")
	assert_true(ai.create_object("Thing", 1, 5) is TandemSmoothObject)
	assert_eq(TandemSchema.new().parse("dclass A {%s}" % TandemPoseTrack.get_declaration()), OK)


func test_a_target_without_a_transform_is_named_once():
	ai.child_entered_tree.connect(func(view): view.target = self)
	expect_error("target must be")
	var mover := ai.create_object("Mover", 1, 5)
	await frames(3)
	assert_eq([error_count("target must be"), mover.target], [1, mover.get_child(0)])
