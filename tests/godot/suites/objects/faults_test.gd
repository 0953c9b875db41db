extends "res://suites/objects/objects_case.gd"
## Processes are killed with SIGKILL. That the timers keep their promises is shown in virtual time,
## by the tests of tandem-objects.

const MEMBER := "res://suites/objects/member_process.gd"

var ai: TandemAIRepository
var port: int


func before_each():
	await start_nats()
	port = start_server().get_port()
	ai = await start_ai()
	ai.create_global_object("Gate", GATE)


func test_the_objects_of_a_killed_ai_leave_and_the_others_carry_on():
	var victim := launch(MEMBER, {role = "ai", bus = bus_url})
	var id: int = await victim.receive("id")
	var survivor := ai.create_object("Thing", 1, 5)
	var client := await join(port)
	await look(client, 1, [5])
	await until(func(): return id in things(client))
	victim.finish()
	var killed := Time.get_ticks_msec()
	var completed := record(client.interest_completed)
	client.add_interest(1, [6])
	await until(func(): return id not in things(client))
	print("the killed AI's object left after %d ms" % (Time.get_ticks_msec() - killed))
	await until(func(): return completed, 20, "an interest must not wait for the dead")
	survivor.set_field("setHp", [7])
	await until(func(): return things(client) == {survivor.object_id: 7})


func test_the_clients_of_a_killed_server_hear_why_and_join_another():
	var victim := launch(MEMBER, {role = "server", bus = bus_url})
	var client := await join(await victim.receive("port"))
	var thing := ai.create_object("Thing", 1, 5)
	var first_id: int = client.get_meta("id")
	ai.set_owner_client(thing, first_id)
	await until(func(): return client.get_owner_view(thing.object_id))
	var endings := record(client.disconnected)
	var left := record(ai.client_left)
	victim.finish()
	await until(func(): return endings and left, 40)
	assert_eq(endings, [[TandemClientRepository.DISCONNECT_TIMEOUT, "The connection was lost."]])
	assert_eq([left, things(client), thing.is_owned()], [[[first_id]], {}, false])
	await join(port, client)
	await look(client, 1, [5])
	assert_eq(things(client), {thing.object_id: 100})


func test_everyone_converges_after_nats_restarts():
	var far_server := launch(MEMBER, {role = "server", bus = bus_url})
	var lasting := launch(MEMBER, {role = "ai", bus = bus_url})
	var victim := launch(MEMBER, {role = "ai", bus = bus_url})
	var lasting_id: int = await lasting.receive("id")
	await victim.receive("id")
	var own := range(4).map(func(_i): return ai.create_object("Thing", 1, 5))
	var clients := [await join(port), await join(await far_server.receive("port"))]
	var quitter := await join(port)
	for client in clients:
		await look(client, 1, [5])
		await until(func(): return things(client).size() == 6)
	var untouched: TandemObject = clients[0].get_object(own[3].object_id)

	expect_error("The bus cannot be reached")
	expect_error("has fallen silent")
	for process in [far_server, lasting]:
		process.post("outage")
	for process in [far_server, lasting]:
		await process.receive("warned")
	victim.finish()
	nats.kill()
	await until(func(): return error_count("The bus cannot be reached") == 2)
	var left := record(ai.client_left)
	quitter.disconnect_from_server()
	own[0].set_field("setHp", [1])
	own[1].set_location(1, 6)
	ai.delete_object(own[2])
	var newcomer := ai.create_object("Thing", 1, 5, {setHp = 2})
	var completed := record(clients[0].interest_completed)
	clients[0].add_interest(1, [7])
	await frames(30)
	await nats.start()

	var truth := {
		own[0].object_id: 1, own[3].object_id: 100, newcomer.object_id: 2, lasting_id: 100
	}
	for client in clients:
		await until(func(): return things(client) == truth, 40)
	await until(func(): return completed and left and error_count("has fallen silent") == 2)
	assert_eq(left, [[quitter.get_meta("id")]])
	assert_eq(untouched.heard("hp"), [100])


func test_what_is_sent_while_nats_is_down_arrives_once_and_in_order():
	var thing := ai.create_object("Thing", 1, 5)
	var clients := [await join(port), await join(start_server().get_port())]
	for client in clients:
		await look(client, 1, [5])
	var views := clients.map(func(client): return client.get_object(thing.object_id))
	expect_error("The bus cannot be reached")
	for number in 200:
		views[0].send_update("poke", [number])
		views[0].send_update("wave", [str(number)])
		thing.send_update("count", [number])
		if number == 50:
			nats.kill()
		elif number == 100:
			await nats.start()
		await frames(1)
	await until(func(): return "199" in views[1].heard("wave"))
	assert_eq([thing.heard("poke"), views[1].heard("count")], [range(200), range(200)])
	assert_eq(views[1].heard("wave"), range(200).map(str))


func test_a_broadcast_db_write_survives_a_kill_and_a_larger_schema():
	var database := make_folder().path_join("world.db")
	var client := await join(port)
	await look(client, 1, [5])
	var writer := launch(MEMBER, {role = "ai", bus = bus_url, database = database})
	var id: int = await writer.receive("id")
	await until(func(): return client.get_object(id) and client.get_object(id).calls.size() > 200)
	var calls: Array = client.get_object(id).calls
	writer.finish()
	await until(func(): return client.get_object(id) == null)
	var last_heard := int(calls[-2][1])
	assert_true(last_heard > 100)

	var source := FileAccess.get_file_as_string("res://suites/objects/test.dc")
	schema = TandemSchema.new()
	schema.parse(source.replace("dclass Thing {", "dclass Thing { setRank(uint8 = 3) required db;"))
	bus_url = ""
	var thing := (await start_ai(database)).load_object(id, 1, 5)
	assert_true(int(thing.get_field("setName")[0]) >= last_heard)
	assert_eq(thing.get_field("setRank"), [3])


func test_a_server_that_cannot_reach_its_bus_says_so():
	bus_url = "nats://127.0.0.1:%d" % Nats.free_port()
	expect_error("The bus cannot be reached")
	var client := make_client()
	var endings := record(client.disconnected)
	client.connect_to_server("127.0.0.1:%d" % start_server().get_port())
	await until(func(): return endings)
	assert_eq(endings[0][1], "The server cannot reach its bus.")
