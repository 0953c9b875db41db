extends WorldTestCase
## A game may free its scene at any time, as on leaving a room.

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


func test_a_scene_that_the_game_overtakes_with_its_own_is_given_up():
	# Or else the change of scene would free the runner.
	get_tree().current_scene = null
	after(get_tree().unload_current_scene)
	var level := pack(build(Node.new(), {name = "Level"})).resource_path
	assert_eq(multiplayer.session.change_scene(level), OK)
	get_tree().change_scene_to_node(build(Node.new(), {name = "Menu"}))
	await ticks(5)
	assert_eq(get_tree().current_scene.name, "Menu")
	assert_eq(multiplayer.session.change_scene(level), OK)
	await until(func(): return get_tree().root.has_node("Level"))
