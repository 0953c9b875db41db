extends "res://suites/objects/objects_case.gd"
## What a script can get wrong, or do at the worst moment.


class Shelf:
	extends TandemObject

	var items: Array[int] = []
	var place := Vector3.ZERO
	var label := Rect2()


func test_a_list_fits_a_typed_array_or_a_vector_and_says_so_if_it_does_not():
	schema = TandemSchema.new()
	var fields := "uint16 items[] ram; int16 place[3] ram; int16 label[3] ram;"
	assert_eq(schema.parse("dclass Shelf { %s };" % fields), OK)
	var ai: TandemAIRepository = add(TandemAIRepository.new())
	ai.register_view("ShelfAI", Shelf)
	ai.start()
	await ai.started
	var shelf := ai.create_object("Shelf", 1, 5)
	expect_error("has a type that does not fit its field")
	for field in ["items", "place", "label"]:
		shelf.set_field(field, [[1, 2, 3]])
	assert_eq([shelf.items, shelf.place, shelf.label], [[1, 2, 3], Vector3(1, 2, 3), Rect2()])


func test_a_client_hears_why_it_was_not_let_in():
	var server := start_server()
	var client := make_client()
	client.schema = schema.duplicate()
	assert_eq(client.schema.parse("dclass Extra {};"), OK)
	var endings := record(client.disconnected)
	client.connect_to_server("localhost:%d" % server.get_port())
	await until(func(): return endings)
	assert_eq(endings[0][0], TandemClientRepository.DISCONNECT_SCHEMA_MISMATCH)
	assert_has(endings[0][1], "schema 0x%08x" % schema.get_hash())

	client.schema = schema
	await connect_client(server.get_port(), client)
	server.close()
	await until(func(): return endings.size() == 2)
	assert_eq(endings[1][0], TandemClientRepository.DISCONNECT_SERVER_SHUTDOWN)

	server.max_clients = 1
	server.listen(0)
	await connect_client(server.get_port())
	client.connect_to_server("127.0.0.1:%d" % server.get_port())
	await until(func(): return endings.size() == 3)
	assert_eq(endings[2], [TandemClientRepository.DISCONNECT_REFUSED, "The server is full."])


func test_without_authentication_a_client_looks_around_at_once():
	var server := start_server()
	server.require_authentication = false
	var ai := await start_ai()
	var id := ai.create_object("Thing", 1, 5).object_id
	var client := await connect_client(server.get_port())
	await look(client, 1, [5])
	assert_eq(things(client), {id: 100})


func test_websocket_and_enet_clients_share_a_world():
	var server := start_server()
	server.close()
	server.websocket_port = Nats.free_port()
	assert_eq(server.listen(0), OK)
	var ai := await start_ai()
	ai.create_global_object("Gate", GATE)
	var id := ai.create_object("Thing", 1, 5).object_id
	var clients := [
		await join(server.get_port()), await join("ws://127.0.0.1:%d" % server.websocket_port)
	]
	for client in clients:
		await look(client, 1, [5])
	for client in clients:
		client.get_object(id).send_update("wave", ["hi"])
	await until(func(): return clients.all(func(each): return each.get_object(id).heard("wave")))
	var endings := record(clients[1].disconnected)
	clients[1].get_object(id).send_update("setHp", [1])
	await until(func(): return endings)
	assert_has(endings[0][1], "may not send setHp")


func test_each_mistake_is_named():
	var ai := await start_ai()
	var thing := ai.create_object("Thing", 1, 5)
	var idle: TandemAIRepository = add(TandemAIRepository.new())
	var loop := []
	loop.append_array([loop, loop])
	var mistakes := {
		"no dclass called 'Nope'": ai.create_object.bind("Nope", 1, 5),
		"zone must be from 0": ai.create_object.bind("Thing", 1, -1),
		"need a database_path": ai.create_object.bind("Thing", 1, 5, {}, true),
		"count is not kept": ai.create_object.bind("Thing", 1, 5, {count = 1}),
		"from 1 to 16777215": ai.create_global_object.bind("Gate", 0),
		"not one of this repository's": ai.delete_object.bind(null),
		"5 is not a client": ai.set_owner_client.bind(thing, 5),
		"setHp.hp: 101 is out of range (0 to 100)": thing.send_update.bind("setHp", [101]),
		"the text is not UTF-8": thing.send_update.bind("setName", [PackedByteArray([255])]),
		"expected 1 value(s), got 0": thing.send_update.bind("setHp"),
		"type Object cannot be sent": thing.send_update.bind("setHp", [self]),
		"too large or too deep": thing.send_update.bind("setHp", loop),
		"no field called 'free'": thing.send_update.bind("free"),
		"nobody would get notice": thing.send_update.bind("notice", ["x"]),
		"extend TandemObject": ai.register_view.bind("ThingAI", get_script()),
		"started already": ai.start,
		"call start() first": idle.allocate_zone,
		"call connect_to_server() first": make_client().add_interest.bind(1, [1]),
		"The port must be": make_client().connect_to_server.bind("127.0.0.1:99999"),
	}
	for text in mistakes:
		expect_error(text)
		mistakes[text].call()
		assert_eq(error_count(text), 1, text)
	loop.clear()
	assert_eq([ai.get_objects().size(), thing.get_field("setHp")], [1, [100]])
	idle.bus_url = "http://secret@127.0.0.1"
	expect_error("the bus address should look like")
	assert_eq(idle.start(), ERR_INVALID_PARAMETER)
	idle.database_path = make_folder().path_join("missing/world.db")
	expect_error("missing/world.db cannot be used")
	assert_eq(idle.start(), ERR_CANT_OPEN)


func test_a_setter_that_sets_its_own_field_is_stopped():
	var script := GDScript.new()
	script.source_code = 'extends TandemObject\nfunc count(n: int) -> void: set_field("count", [n])'
	script.reload()
	var ai := await start_ai()
	ai.register_view("ThingAI", script)
	expect_error("more than 64 deep")
	ai.create_object("Thing", 1, 5).set_field("count", [1])


func test_a_script_may_end_the_connection_inside_any_signal():
	var port := start_server().get_port()
	var ai := await start_ai()
	ai.create_global_object("Gate", GATE)
	for i in 3:
		ai.create_object("Thing", 1, 5)
	for signal_name in [
		"object_entered", "interest_completed", "object_left", "child_entered_tree"
	]:
		for ending in ["disconnect_from_server", "queue_free"]:
			var client := await join(port)
			var left := record(ai.client_left)
			var endings := record(client.disconnected)
			client.connect(signal_name, func(_argument): client.call(ending))
			client.interest_completed.connect(client.remove_interest)
			client.add_interest(1, 5)
			await until(func(): return left)
			assert_eq(endings.size(), 0 if ending == "queue_free" else 1, signal_name)


func test_the_world_runs_while_the_tree_is_paused():
	get_tree().paused = true
	after(get_tree().set_pause.bind(false))
	var port := start_server().get_port()
	var ai := await start_ai()
	ai.create_global_object("Gate", GATE)
	assert_true((await join(port)).has_meta("id"))
