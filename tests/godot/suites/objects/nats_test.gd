extends "res://suites/objects/repositories.gd"


func before_each():
	await start_nats(["--user", "game", "--pass", "p@ss word"])
	bus_url = "nats://game:p%%40ss%%20word@127.0.0.1:%d/test" % nats.port
	await start_world()


func test_an_ai_that_has_not_started_cannot_take_anothers_object():
	var thing := ai.create_object("Thing", 1, 5, {}, true)
	var hasty: TandemAIRepository = add(TandemAIRepository.new())
	hasty.bus_url = bus_url
	hasty.database_path = database
	hasty.start()
	expect_error("wait for the started signal")
	assert_eq(hasty.load_object(thing.object_id, 1, 5), null)
	assert_eq(thing.set_field("setHp", [1]), OK)
