extends TestCase
## Joins a room with the default API, sends a save, and quits in the same frame.


func run(arguments):
	multiplayer.session.join(arguments.address)
	await multiplayer.session.joined
	multiplayer.send_bytes(Crypto.new().generate_random_bytes(200_000), 1)
	get_tree().quit()
	await get_tree().create_timer(60.0).timeout
