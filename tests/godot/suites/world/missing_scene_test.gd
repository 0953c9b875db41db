extends WorldTestCase
## The server spawns a scene that the client does not have.

const FIXED_FPS := 60
const MISSING := "res://only_on_the_server.tscn"


func test_one_error_names_the_scene_and_all_else_replicates():
	var scene := replicated(Thing.new(), {properties = ["health"]})
	var client := await join(TYPICAL)
	expect_error(MISSING)
	var things := [world.spawn(scene)]
	var strangers := []
	for i in 3:
		strangers.append(build(scene.instantiate(), {scene_file_path = MISSING}))
		server.add_child(strangers[i], true)
		things.append(world.spawn(scene))
	await arrival(client, things.back())

	for thing in things + strangers:
		thing.step = Vector3(0.1, 0, 0)
	await seconds(1)
	strangers[0].by_authority.rpc(1)
	strangers.pop_back().queue_free()
	for thing in things + strangers:
		thing.step = Vector3.ZERO
		thing.health = 7
	for thing in things:
		await agreement(copy_of(client, thing), thing, ^"position")
		await agreement(copy_of(client, thing), thing, ^"health")
	assert_eq(strangers.filter(func(stranger): return copy_of(client, stranger) != null), [])
	assert_eq([client.get_child_count(), error_count(MISSING)], [things.size(), 1])
