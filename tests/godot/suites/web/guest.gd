extends TestCase
## Tries each password in turn, and then shows the room's Arena until it is told to leave.

const State := preload("../demos/arena_state.gd")


func run(order):
	var session := TandemMultiplayer.of(self).session
	for key in order.get("properties", {}):
		session.set(key, order.properties[key])
	var rejections := record(session.rejected)
	var departures := record(session.left)
	for password in order.get("passwords", [""]):
		assert_eq(session.join(order.address, password), OK)
		await until(func(): return session.is_local() or session.is_client(), 60.0)
	assert_true(session.is_client(), str(rejections))
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	add_child(arena)
	State.run_platform(arena, false)
	await until(func(): return arena.get_players().any(func(p): return p.is_mine()), 60.0)
	parent.post("joined", {id = multiplayer.get_unique_id(), rejections = rejections})

	var truth: Dictionary = await parent.receive("state", 300.0)
	var started := Time.get_ticks_msec()
	await until(func(): return not State.difference(State.capture(arena), truth), 60.0)
	var msec := Time.get_ticks_msec() - started
	parent.post("in step", {id = multiplayer.get_unique_id(), msec = msec, departures = departures})
	await parent.receive("leave")
	session.leave()
