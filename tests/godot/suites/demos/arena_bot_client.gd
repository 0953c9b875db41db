extends TestCase
## One client of arena_match.gd.

const State := preload("arena_state.gd")


func run(order):
	Engine.max_fps = 60
	var api := TandemMultiplayer.of(self)
	api.session.player_name = order.name
	api.session.set_simulation(order.round_trip_ms, 0, order.loss_percent)
	assert_eq(api.session.join(order.address), OK)
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	add_child(arena)
	await until(func(): return arena.get_players().any(func(p): return p.is_mine()), 60.0)
	var me: Player = arena.get_players().filter(func(p): return p.is_mine())[0]
	var events := record(me.weapons.predictor.event)
	var hits := record(me.weapons.hit_confirmed)
	parent.post("ready")

	await parent.receive("play")
	me.controls.bot = Bot.new(me)
	var samples := []
	while not parent.has("stop"):
		await ticks(30)
		samples.append(api.session.get_stats())
	me.controls.bot = null
	State.run_platform(arena, false)
	parent.post("stopped")

	var truth: Dictionary = await parent.receive("state")
	var deadline := Time.get_ticks_msec() + 20_000
	while State.difference(State.capture(arena), truth) and Time.get_ticks_msec() < deadline:
		await ticks(1)
	var report := {
		state = State.capture(arena),
		shots = events.size(),
		hits = hits.size(),
		corrections = api.world.get_prediction_stats(me).corrections,
	}
	for key in ["rtt_ms", "download_rate", "upload_rate"]:
		report[key] = samples.reduce(func(sum, s): return sum + s[key], 0.0) / samples.size()
	parent.post("report", report)
	await parent.receive("leave")
	api.session.leave()
