extends WorldTestCase
## The game of docs/tutorial.md, played on a client through the engine's input actions.

const FIXED_FPS := 144
const MAIN := preload("game/main.tscn")

var client: Node
## The client's player, on the client and on the server.
var own: CharacterBody3D
var player: CharacterBody3D
## The host's player, on the server.
var rival: CharacterBody3D


func start() -> void:
	server.add_child(MAIN.instantiate())
	await until(func(): return world.get_pawn(1) != null)
	rival = world.get_pawn(1)
	# Both peers share this process's keyboard, and the host is to keep its hands off.
	for input in ["PlayerInput", "Gun"]:
		rival.get_node(input).process_mode = Node.PROCESS_MODE_DISABLED
	client = add_branch("Client")
	client.add_child(MAIN.instantiate())
	await join(TYPICAL, client)
	await until(func(): return world.get_pawn(id_of(client)) != null)
	player = world.get_pawn(id_of(client))
	own = await arrival(client, player)
	await seconds(2)


func tap(action: StringName, hold_frames := 0) -> void:
	await send_action(action, true)
	await frames(hold_frames)
	await send_action(action, false)


## Moves the mouse until the client's crosshair is on [param point].
func look_toward(point: Vector3) -> void:
	var offset := point - own.global_position
	var motion := InputEventMouseMotion.new()
	motion.screen_relative.x = (
		(own.get_node("PlayerInput").yaw - atan2(-offset.x, -offset.z)) / 0.003
	)
	client.push_input(motion)


func corrections() -> int:
	return world_of(client).get_prediction_stats(own).corrections


func test_the_player_moves_in_the_tick_after_the_key_and_the_server_follows():
	await start()
	var before := corrections()
	await send_action("right", true)
	await world_of(client).ticked
	assert_near(own.position.x, 0.1, 0.001)
	assert_near(player.position.x, 0.0, 0.001)
	await seconds(1)
	await send_action("right", false)
	await seconds(1)
	assert_near(player.position.x, 6.1, 0.25)
	assert_near(own.position, player.position, 0.001)
	assert_eq(corrections(), before)


func test_each_press_is_one_jump_however_long_it_is_held():
	await start()
	var before := corrections()
	var jumps := {own: 0, player: 0}
	for body in jumps:
		world_of(body).ticked.connect(func(_tick): jumps[body] += int(body.velocity.y == 7.0))
	for hold_frames in [0, 0, 0, 1, 2, 3, 30, 400]:
		await tap("jump", hold_frames)
		await seconds(1.1)
	assert_eq(jumps.values(), [8, 8])
	assert_eq(corrections(), before)


func test_shots_hit_a_running_player_where_it_is_drawn():
	await start()
	var drawn := await arrival(client, rival)
	rival.position.x = -15
	rival.get_node("PlayerInput").move = Vector2.RIGHT
	await seconds(1)
	for i in 5:
		assert_true(rival.position.x - drawn.position.x > 0.5, "it is drawn a radius behind")
		look_toward(drawn.global_position)
		await tap("fire")
		await seconds(0.3)
	# Where the rival will be when this shot arrives, the shooter sees nothing.
	look_toward(drawn.global_position + Vector3.RIGHT * 1.5)
	await tap("fire")
	await seconds(1.5)
	assert_eq([rival.get_node("Health").points, drawn.get_node("Health").text], [50, "50"])
	assert_eq(player.get_node("Health").points, 100)


func test_a_box_is_cover():
	await start()
	var drawn := await arrival(client, rival)
	var box: Node3D = server.get_node("Main/Box1")
	var behind := own.position.lerp(box.position, 1.5)
	rival.position = Vector3(behind.x, rival.position.y, behind.z)
	await seconds(1)
	look_toward(drawn.global_position)
	await tap("fire")
	await seconds(1)
	assert_eq(rival.get_node("Health").points, 100)
	box.free()
	await tap("fire")
	await until(func(): return rival.get_node("Health").points == 90)


func test_the_crosshair_is_on_the_line_of_fire_and_lets_the_mouse_through():
	await start()
	var crosshair: Label = client.get_node("Main/Crosshair")
	var ray: TandemRayCast3D = own.get_node("Camera3D/TandemRayCast3D")
	var aim: Vector2 = own.get_node("Camera3D").unproject_position(
		ray.to_global(ray.target_position)
	)
	assert_near(crosshair.get_global_rect().get_center(), aim, 1.0)
	assert_eq(crosshair.mouse_filter, Control.MOUSE_FILTER_IGNORE)
