extends NetworkTestCase
## Many clients, which all start to join in one frame. Returns how many are in the room at the end.


func run(order):
	Engine.max_fps = 30
	ProjectSettings.set_setting("tandem/connect_timeout_seconds", 30.0)
	var sessions := range(order.count).map(func(_index): return add_branch().multiplayer.session)
	var is_in := func(session): return session.is_client()
	var start := Time.get_ticks_msec()
	for session in sessions:
		session.join(order.address, order.password)
	await until(func(): return sessions.all(is_in), 120.0)
	parent.post("joined", Time.get_ticks_msec() - start)
	await parent.receive("done", 200.0)
	return sessions.filter(is_in).size()
