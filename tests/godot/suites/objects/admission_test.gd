extends "res://suites/objects/objects_case.gd"
## Who gets in, and what a client can do to the others once it has.

const TIMEOUT := 120.0
const HERO := "dclass Hero { uint16 gold required broadcast; uint16 health required broadcast; };"


func parsed(source: String) -> TandemSchema:
	var result := TandemSchema.new()
	assert_eq(result.parse(source), OK)
	return result


## The AI's view and a client's, of an object with these fields.
func make_views(fields: String) -> Array:
	schema = parsed("dclass Hero { %s };" % fields)
	var server := start_server()
	server.require_authentication = false
	var hero := (await start_ai()).create_object("Hero", 1, 5)
	var client := await connect_client(server.get_port())
	await look(client, 1, [5])
	return [hero, client.get_object(hero.object_id)]


func test_a_schema_that_differs_only_in_names_is_refused_by_servers_and_on_the_bus():
	var swapped := parsed(
		HERO.replace("gold", "?").replace("health", "gold").replace("?", "health")
	)
	schema = parsed(HERO)
	assert_eq(swapped.get_hash(), schema.get_hash())
	var port := start_server().get_port()
	schema = swapped
	var client := make_client()
	var endings := record(client.disconnected)
	client.connect_to_server("127.0.0.1:%d" % port)
	await until(func(): return endings)
	assert_eq(endings[0][0], TandemClientRepository.DISCONNECT_SCHEMA_MISMATCH)
	expect_error("its schema differs")
	await start_ai()
	await until(func(): return error_count("its schema differs") == 2)


func test_a_client_that_never_signs_in_gives_way_on_a_full_server():
	var server := start_server()
	server.close()
	server.max_clients = 3
	server.listen(0)
	var port := server.get_port()
	(await start_ai()).create_global_object("Gate", GATE)
	var present := [await join(port), await connect_client(port), await connect_client(port)]
	var endings := present.map(func(client): return record(client.disconnected))
	var player := make_client()
	var knock := player.connect_to_server.bind("127.0.0.1:%d" % port)
	var connected := record(player.connected)
	player.disconnected.connect(func(_reason, _detail): knock.call())
	knock.call()
	await until(func(): return connected and endings[1], 60)
	assert_eq(endings.map(func(each): return each.size()), [0, 1, 0])
	assert_has(endings[1][0][1], "you had not signed in")
	assert_eq(server.get_client_count(), 3)


func test_only_an_ai_sends_numbers_that_are_not_finite():
	var views := await make_views("setSpeed(float64 speed) required broadcast clsend;")
	expect_error("is not a finite number")
	for speed in [NAN, INF, -INF]:
		assert_eq(views[1].set_field("setSpeed", [speed]), ERR_INVALID_PARAMETER)
	assert_eq(views[1].get_field("setSpeed"), [0.0])
	assert_eq(views[0].set_field("setSpeed", [INF]), OK)
	await until(func(): return views[1].get_field("setSpeed") == [INF])


func test_a_client_is_told_when_it_has_sent_the_others_too_much():
	var views := await make_views("shout(blob32) broadcast clsend; upload(blob32) airecv clsend;")
	var bytes := PackedByteArray()
	bytes.resize(250000)
	expect_error("shout was not sent")
	var results := range(10).map(func(_i): return views[1].send_update("shout", [bytes]))
	assert_eq([results.count(OK), results[9]], [9, ERR_BUSY])
	assert_eq(views[1].send_update("upload", [bytes]), OK)
