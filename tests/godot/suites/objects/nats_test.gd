extends "res://suites/objects/repositories.gd"


func before_each():
	await start_nats(["--user", "game", "--pass", "p@ss word"])
	bus_url = "nats://game:p%%40ss%%20word@127.0.0.1:%d/test" % nats.port
	await start_world()
