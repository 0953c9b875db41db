extends NetworkTestCase
## A client whose frames are too slow for the engine to run all their physics steps.


func add_hero() -> Node3D:
	var hero := Node3D.new()
	hero.name = "Hero"
	add_child(hero)
	multiplayer.world.replicate(hero, [])
	multiplayer.world.predict(hero, func(node, input, _delta): node.position.x += input.size())
	return hero


func test_a_client_at_five_frames_a_second_moves_in_most_ticks():
	var hero := add_hero()
	host_session(self)
	var slow := launch(get_script().resource_path, port)
	multiplayer.world.set_owner_peer(hero, int(await slow.receive("id")))
	await until(func(): return hero.position.x > 60)
	var start := hero.position.x
	await ticks(180)
	assert_between(hero.position.x - start, 120.0, 180.0)


## In the client's process.
func run(server_port):
	port = int(server_port)
	add_hero()
	await join_session(self)
	multiplayer.world.set_input(PackedByteArray([1]))
	Engine.max_fps = 5
	parent.post("id", multiplayer.get_unique_id())
	await parent.receive("nothing")
