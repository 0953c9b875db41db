extends NetworkTestCase
## The server of a match whose clients crossing.gd has started.

const Match := preload("../demos/arena_match.gd")


func run(_order):
	Engine.max_fps = 60
	TandemMultiplayer.of(self).session.dedicated = true
	host_session(self)
	var game := Match.new(self)
	parent.post("port", port)
	var folders: Dictionary = await parent.receive("clients")
	for label in folders:
		game.clients[label] = Mailbox.new(self, LinuxProgram.own_path(folders[label]), "down", "up")
	var reports := await game.play(20)
	var hits = reports.values().reduce(func(sum, report): return sum + report.hits, 0)
	parent.post("report", {system = OS.get_name(), agreed = reports.size(), hits = hits})
	await parent.receive("leave")
