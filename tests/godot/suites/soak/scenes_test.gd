extends WorldTestCase
## A branch's game may free its scene at any time, as on leaving a room.

const FIXED_FPS := 60


func test_a_branch_that_has_freed_its_scene_loads_the_next():
	var level := pack(build(Node.new(), {name = "Level"})).resource_path
	var client := await join()
	for lap in 2:
		assert_eq(server.multiplayer.session.change_scene(level), OK)
		await until(func(): return client.has_node("Level") and server.has_node("Level"))
		for branch in [server, client]:
			branch.get_node("Level").free()
		await ticks(2)
