extends "../demos/arena_bot_client.gd"
## A client of a match that also says hello, and returns the chat that it has heard.


func run(order):
	var session := TandemMultiplayer.of(self).session
	var chat := record(session.chat_received)
	_greet(session)
	await super(order)
	return chat.map(func(line): return line[1])


func _greet(session: TandemSession):
	await parent.receive("play", 300.0)
	session.send_chat("Hello from %s ✓" % session.player_name)
	var frames_before := Engine.get_process_frames()
	await parent.receive("stop", 300.0)
	parent.post("frames", Engine.get_process_frames() - frames_before)
