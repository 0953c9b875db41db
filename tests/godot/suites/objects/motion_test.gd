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
	for view in [["Mover", mover], ["Place", grid]]:
		var scene := PackedScene.new()
		scene.pack(view[1])
		view[1].free()
		ai.register_view(view[0] + "AI", scene)
		ann.register_view(view[0], scene)
		bob.register_view(view[0], scene)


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
