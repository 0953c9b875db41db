extends NetworkTestCase
## A player who stays until the process is ended.


func run(arguments):
	port = arguments.port
	multiplayer.session.player_key = arguments.key
	await join_session(self)
	parent.post("joined", multiplayer.get_unique_id())
	await parent.receive("nothing")
