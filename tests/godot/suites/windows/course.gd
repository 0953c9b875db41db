extends PredictionTestCase
## One side of a game in which a predicted body circles over ramps and steps, and into walls.

const TICKS := 1200


func before_each():
	Engine.max_fps = 60
	add_course(self)


func run(order):
	var session: TandemSession = multiplayer.session
	if not order.has("port"):
		host_session(self)
		parent.post("port", port)
		await until(func(): return session.get_players().size() == 2, 120.0)
		world_of(self).spawn(preload("circler.tscn"), multiplayer.get_peers()[0], at(6, 4))
		await until(func(): return session.get_players().size() == 1, 240.0)
		return OS.get_name()
	port = order.port
	session.set_simulation(100, 0, 0)
	var spawned := record(world_of(self).spawned)
	await join_session(self)
	await until(func(): return spawned)
	client = self
	own = spawned[0][0]
	await ticks(120)
	var before: int = stats().corrections
	await ticks(TICKS)
	var corrections: int = stats().corrections - before
	var report := {
		system = OS.get_name(), corrections = corrections, jumps = own.jumps, walls = own.walls
	}
	session.leave()
	return report
