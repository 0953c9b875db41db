extends TestCase
## One client of yard_match_test.gd.

const Match := preload("arena_state.gd")
const State := preload("yard_state.gd")


func run(order):
	Engine.max_fps = 60
	var api := TandemMultiplayer.of(self)
	api.session.set_simulation(order.round_trip_ms, 0, order.loss_percent)
	assert_eq(api.session.join("127.0.0.1:%d" % order.port), OK)
	var yard: Yard = load("res://yard/yard.tscn").instantiate()
	add_child(yard)
	await until(func(): return yard.get_players().any(api.world.is_owner), 60.0)
	var me: YardPlayer = yard.get_players().filter(api.world.is_owner)[0]
	parent.post("ready")

	await parent.receive("play")
	me.get_node("Input").bot = YardBot.new(me, yard.ball, order.drives)
	var report := State.tally(me)
	await parent.receive("stop")
	report.merge(api.session.get_stats())
	State.rest(me)
	parent.post("stopped")

	var truth: Dictionary = await parent.receive("state")
	var deadline := Time.get_ticks_msec() + 20_000
	while Match.difference(State.capture(yard), truth) and Time.get_ticks_msec() < deadline:
		await ticks(1)
	report.state = State.capture(yard)
	parent.post("report", report)
	await parent.receive("leave")
	api.session.leave()
