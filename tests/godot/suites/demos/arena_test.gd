extends NetworkTestCase

const FIXED_FPS := 60
const State := preload("arena_state.gd")
const ARENA := preload("res://arena/arena.tscn")
## An open stretch of floor.
const HERE := Vector3(4, 0, 15)
const THERE := Vector3(4, 0, 5)

var server: Arena
var client: Arena
## The client's player, on the client and on the server, and the host's player on the server.
var guest: Player
var served_guest: Player
var host: Player
var pad: Pad


class Pad:
	extends Bot

	var wanted := {}

	func drive(input):
		for key in ["fire", "jump", "rocket"]:
			input.set(key, wanted.get(key, false))
		input.yaw = 0.0
		input.pitch = wanted.get("pitch", 0.0)
		input.move = wanted.get("move", Vector2.ZERO)
		# The trigger is no press, so it is held until the gun goes off.
		input.fire = input.fire and _player.weapons.gun_cooldown == 0
		wanted = {pitch = input.pitch, move = input.move, fire = input.fire}


func before_each():
	own_worlds = true
	var hosting := add_branch("Server")
	hosting.multiplayer.multiplayer_peer = VirtualPeer.new()
	server = _add_arena(hosting)
	var branch := add_branch("Client")
	branch.multiplayer.session.player_name = "[b]%s[/b]"
	var link: VirtualPeer = hosting.multiplayer.multiplayer_peer.make_client(2)
	link.latency_ms = 100
	branch.multiplayer.multiplayer_peer = link
	client = _add_arena(branch)
	await until(func(): return client.get_players().size() == 2)
	guest = client.get_players().filter(func(player): return player.is_mine())[0]
	served_guest = server.get_node(client.get_path_to(guest))
	host = server.get_players().filter(func(player): return player.is_mine())[0]
	pad = Pad.new(guest)
	guest.controls.bot = pad
	host.respawn(THERE)
	await _place_guest(HERE)
	await until(func(): return _on_client(host).position.distance_to(THERE) < 0.05)


func _add_arena(branch: Node) -> Arena:
	var arena: Arena = ARENA.instantiate()
	arena.bots = 0
	branch.add_child(arena)
	return arena


func _place_guest(at: Vector3):
	served_guest.respawn(at)
	await until(func(): return guest.position.distance_to(at) < 0.3 and guest.is_on_floor())
	await ticks(30)


func _on_client(node: Node) -> Node:
	return client.get_node(server.get_path_to(node))


## Presses until the server has acted, since a weapon may still be cooling down.
func _press(action: String, pitch: float, done: Callable):
	pad.wanted.pitch = pitch
	for attempt in 5:
		pad.wanted[action] = true
		for i in 180:
			await ticks(1)
			if done.call():
				return
	fail("%s had no effect" % action)
	is_stuck = true


func test_body_shots_and_head_shots():
	var hits := record(guest.weapons.hit_confirmed)
	await _press("fire", atan2(-0.9, 10), func(): return hits.size() == 1)
	assert_eq(host.health, 100 - Weapons.BODY_DAMAGE)
	await _press("fire", 0.0, func(): return hits.size() == 2)
	assert_eq(hits, [[false], [true]])
	await until(func(): return _on_client(host).health == host.health)
	assert_eq(host.health, 100 - Weapons.BODY_DAMAGE - Weapons.HEAD_DAMAGE)


func test_a_wall_stops_a_shot():
	host.respawn(Vector3(0, 0, -5))
	await _place_guest(Vector3(0, 0, 6))
	var shots := record(served_guest.weapons.predictor.event)
	await _press("fire", 0.0, func(): return not shots.is_empty())
	assert_eq(host.health, 100)


func test_a_kill_is_scored_and_the_victim_returns():
	host.health = 1
	await _press("fire", 0.0, func(): return host.deaths == 1)
	await until(func(): return guest.kills == 1)
	await frames(2)
	var cells := client.get_node("Hud/%Scoreboard").get_children().map(func(cell): return cell.text)
	assert_eq(cells.slice(3, 6), ["[b]%s[/b]", "1", "0"])
	await until(func(): return _on_client(host).health == 100 and _on_client(host).deaths == 1)


func test_a_rocket_flies_before_the_server_knows_and_hurts_once():
	pad.wanted = {rocket = true, pitch = -0.06}
	await until(func(): return not State.rockets(client).is_empty())
	assert_eq(State.rockets(server), [])
	var rocket: Node3D = State.rockets(client)[0]
	var start := rocket.global_position
	await ticks(3)
	assert_true(rocket.global_position.z < start.z, "it moves at once")
	var most := [0]
	var landed := func():
		most[0] = maxi(most[0], State.rockets(client).size())
		return host.health < 100
	await _press("rocket", -0.06, landed)
	await until(
		func(): return State.rockets(client).is_empty() and State.rockets(server).is_empty()
	)
	assert_eq(most[0], 1)
	assert_between(host.health, 100 - State.Rocket.DAMAGE, 80)


func test_the_platform_carries_a_player():
	var platform: MovingPlatform = server.get_node("Level/Platform")
	served_guest.respawn(platform.position + Vector3.UP * 0.2)
	await ticks(60)
	var offset := served_guest.position - platform.position
	var start := platform.position
	await until(func(): return platform.position.distance_to(start) > 4.0)
	assert_near(served_guest.position - platform.position, offset, 0.2)
	var own_platform: Node3D = _on_client(platform)
	assert_near(guest.position - own_platform.position, offset, 0.2)


## Walks for [param count] ticks, and returns the ticks on which a correction came.
func _corrections_while(move: Vector2, count: int) -> Array:
	var at := []
	var so_far := func(): return guest.api.world.get_prediction_stats(guest).corrections
	pad.wanted.move = move
	for i in count:
		var before: int = so_far.call()
		await ticks(1)
		if so_far.call() > before:
			at.append(i)
	pad.wanted.move = Vector2.ZERO
	return at


func test_boarding_the_platform_causes_no_correction():
	var platform: MovingPlatform = server.get_node("Level/Platform")
	await _place_guest(Vector3(-9.6, 2.0, -12))
	await until(func(): return platform.position.x > 0.0)
	await until(func(): return platform.position.x < -6.8)
	var boarding := await _corrections_while(Vector2.RIGHT, 22)
	var riding := await _corrections_while(Vector2.ZERO, 270)
	assert_true(served_guest.position.x > 3.0 and served_guest.position.y > 1.9, "it rides")
	var leaving := await _corrections_while(Vector2.RIGHT, 55)
	leaving += await _corrections_while(Vector2.ZERO, 30)
	assert_true(served_guest.position.x > 9.0 and served_guest.position.y > 1.9, "it is across")
	assert_eq([boarding, riding, leaving], [[], [], []])


func test_brushing_the_platform_causes_no_correction():
	var platform: MovingPlatform = server.get_node("Level/Platform")
	# The player jumps into its leading edge and is pushed along, and then into its underside.
	for lead in [3.5, 1.0]:
		await _place_guest(Vector3(0, 0, -12))
		await until(func(): return platform.position.x < -6.0)
		await until(func(): return platform.position.x > -lead)
		pad.wanted.jump = true
		var touched := [false]
		var watch := func():
			for i in served_guest.get_slide_collision_count():
				touched[0] = (
					touched[0] or served_guest.get_slide_collision(i).get_collider() == platform
				)
		get_tree().physics_frame.connect(watch)
		var at := await _corrections_while(Vector2.ZERO, 90)
		get_tree().physics_frame.disconnect(watch)
		assert_eq([touched[0], at], [true, []], str(lead))


func test_the_rewind_view_draws_the_hitboxes_of_the_target():
	client.get_node("Hud/%Hitboxes").button_pressed = true
	await _press("fire", 0.5, func(): return not _shapes_of(client).is_empty())
	var drawn := _shapes_of(client).map(func(shape): return shape.position)
	assert_eq(drawn.size(), 2)
	for hitbox in ["BodyHitbox", "HeadHitbox"]:
		var at: Vector3 = host.get_node(hitbox).global_position
		assert_true(drawn.any(func(position): return position.distance_to(at) < 0.02), hitbox)
	assert_eq(_shapes_of(server), [])


func _shapes_of(arena: Arena) -> Array:
	return arena.rewind_view.get_children().filter(func(node): return node is MeshInstance3D)
