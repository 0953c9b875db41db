extends TestCase
## Hosts with the default settings, in a network namespace of its own, until it is ended.


func run(room_name):
	ProjectSettings.set_setting("tandem/search/loopback_only", false)
	multiplayer.session.room_name = room_name
	multiplayer.session.lan_only = true
	multiplayer.session.websocket_port = 7778
	multiplayer.session.host()
	parent.post("hosting")
	await parent.receive("nothing", 120.0)
