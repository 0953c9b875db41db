extends TestCase
## Joins a room with the default API, sends a save, and quits.


func run(arguments):
	ProjectSettings.set_setting("tandem/timeout_seconds", 600.0)
	multiplayer.session.join(arguments.address)
	await multiplayer.session.joined
	if arguments.has("is_cut_off"):
		multiplayer.session.set_simulation(0, 0, 100)
	multiplayer.send_bytes(Crypto.new().generate_random_bytes(200_000), 1)
	return "sent"
