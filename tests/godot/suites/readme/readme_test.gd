extends NetworkTestCase
## The README's player, in a level with a player spawner.

const FIXED_FPS := 60


func add_level(branch: Node) -> Node:
	var spawner := TandemPlayerSpawner.new()
	spawner.scene = preload("player.tscn")
	var ground := CSGBox3D.new()
	ground.size = Vector3(2000, 1, 2000)
	ground.position.y = -1.6
	ground.use_collision = true
	branch.add_child(ground)
	branch.add_child(spawner)
	return branch


func test_the_player_runs_ahead_of_the_server_and_jumps_on_both():
	own_worlds = true
	var server := host_session(add_level(add_branch("Server")))
	var client := await join_session(add_level(add_branch("Client")))
	var path := str(client.multiplayer.get_unique_id())
	await until(func(): return client.has_node(path) and client.has_node("1"))
	var own: CharacterBody3D = client.get_node(path)
	var player: CharacterBody3D = server.get_node(path)
	await until(func(): return own.is_on_floor() and player.is_on_floor())
	await ticks(120)

	await send_action("ui_right", true)
	await until(func(): return own.position.x > 0)
	assert_true(player.position.x < own.position.x)
	await until(func(): return player.position.x > 2)
	await send_action("ui_right", false)
	await send_action("ui_accept", true)
	await send_action("ui_accept", false)
	await until(func(): return own.position.y > 0.5 and player.position.y > 0.5)
	await until(
		func(): return player.is_on_floor() and own.position.is_equal_approx(player.position)
	)
