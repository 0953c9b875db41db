extends WorldTestCase
## A replicated node that is saved inside another object, and is moved out of it.

const FIXED_FPS := 60


## A gun that is a scene of its own, unless it is given.
func holder_scene(gun: Node = null) -> PackedScene:
	if not gun:
		var scene := replicated(Thing.new(), {properties = ["health"]})
		gun = scene.instantiate()
	gun.name = "Gun"
	return replicated(build(Node3D.new(), {name = "Holder"}), {}, [gun])


func guns(branch: Node) -> Array:
	var found := branch.find_children("Gun*", "", true, false)
	return found.map(func(it): return [branch.get_path_to(it), it.health])


func assert_guns(count: int, clients: Array) -> void:
	await seconds(1.5)
	assert_eq(guns(server).size(), count)
	for client in clients:
		assert_eq(guns(client), guns(server))


func outlive(holder: Node, early: Node, late: Node, ticks_between: int) -> void:
	var gun := holder.get_node("Gun")
	var copy := await arrival(early, gun)
	gun.health = 3
	gun.reparent(server)
	await ticks(ticks_between)
	holder.queue_free()
	await assert_guns(1, [early, await join(TYPICAL, late)])
	assert_eq(copy_of(early, gun), copy)
	gun.health = 4
	await assert_guns(1, [early, late])
	gun.free()
	await assert_guns(0, [early, late])


func test_it_outlives_a_spawned_object_on_every_client():
	var early := await join(TYPICAL)
	for ticks_between in [0, 30]:
		await outlive(world.spawn(holder_scene()), early, add_branch("Client"), ticks_between)


func test_it_outlives_a_node_of_the_level_on_every_client():
	var level := pack(build(Node.new(), {name = "Level"}, [holder_scene().instantiate()]))
	var branches := [server, add_branch("Client"), add_branch("Client")]
	for branch in branches:
		branch.add_child(level.instantiate())
	await outlive(server.get_node("Level/Holder"), await join(TYPICAL, branches[1]), branches[2], 0)


func test_it_is_there_once_whether_or_not_the_object_is_in_view():
	var early := await join(TYPICAL)
	world.set_view(id_of(early), Vector3.ZERO, 10.0)
	var holder := world.spawn(holder_scene())
	await arrival(early, holder)
	holder.get_node("Gun").reparent(server)
	holder.position.x = 100
	var late := await join(TYPICAL)
	world.set_view(id_of(late), Vector3.ZERO, 10.0)
	await assert_guns(1, [early, late])
	holder.position.x = 0
	await assert_guns(1, [early, late])


func test_it_is_there_once_whether_or_not_the_object_is_hidden():
	var early := await join(TYPICAL)
	var holder := world.spawn(holder_scene())
	await arrival(early, holder)
	holder.get_node("Gun").reparent(server)
	await assert_guns(1, [early])
	holder.get_node("TandemReplica").set_visible_to(0, false)
	var late := await join(TYPICAL)
	await assert_guns(1, [early, late])
	holder.get_node("TandemReplica").set_visible_to(0, true)
	await assert_guns(1, [early, late])


func test_without_a_scene_of_its_own_there_is_a_warning_and_it_can_still_be_freed():
	var client := await join(TYPICAL)
	var holder := world.spawn(holder_scene(build(Thing.new(), {}, [replica()])))
	var gun := holder.get_node("Gun")
	await arrival(client, gun)
	expect_error("it has outlived the object that it was saved in")
	gun.reparent(server)
	holder.queue_free()
	await assert_guns(1, [client])
	gun.free()
	await assert_guns(0, [client])
