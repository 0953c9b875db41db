extends "res://suites/objects/objects_case.gd"
## The limits of distributed objects in docs/limits.md: at each it works, and past it the refusal
## says why.


func test_the_interests_of_a_client():
	var server := start_server()
	server.require_authentication = false
	await start_ai()
	for case in [[64, 1], [4, 1024]]:
		var client := await connect_client(server.get_port())
		var completed := record(client.interest_completed)
		expect_error("a client may have 64 interests")
		expect_error("a client may have 64 interests")
		var before := error_count("a client may have 64 interests")
		client.add_interest(1, range(1025))
		for parent in case[0]:
			client.add_interest(parent + 1, range(case[1]))
		assert_eq(error_count("a client may have 64 interests"), before + 1)
		client.add_interest(99, [1])
		await until(func(): return completed.size() == case[0])


func test_the_global_objects_of_a_client():
	var client := await connect_client(start_server().get_port())
	for id in range(1, 65):
		assert_ne(client.get_global_object("Gate", id), null)
	expect_error("at most 64 global objects")
	assert_eq(client.get_global_object("Gate", 65), null)


func test_the_size_of_a_field():
	var own := TandemSchema.new()
	own.parse("dclass A { f(blob32); };")
	var bytes := PackedByteArray()
	bytes.resize((256 << 10) - 4)
	assert_eq(own.unpack_field("A", "f", own.pack_field("A", "f", [bytes])), [bytes])
	bytes.append(0)
	allow_error("at most 262144 bytes")
	assert_eq(own.pack_field("A", "f", [bytes]).size(), 0)
	assert_true(error_count("at most 262144 bytes") > 0 or "at most 262144" in own.get_error())


func test_the_depth_of_types():
	var own := TandemSchema.new()
	assert_eq(own.parse("typedef uint8 A%s;" % "[]".repeat(31)), OK)
	assert_eq(own.parse("typedef uint8 B%s;" % "[]".repeat(33)), ERR_PARSE_ERROR)
	assert_has(own.get_error(), "more than 32 levels deep")


func test_the_depth_of_includes():
	var folder := make_folder()
	for i in 33:
		var text := '// include "%d.dc"' % (i - 1) if i else "dclass Last {};"
		FileAccess.open(folder.path_join("%d.dc" % i), FileAccess.WRITE).store_string(text)
	assert_eq(TandemSchema.new().parse_file(folder.path_join("31.dc")), OK)
	assert_eq(TandemSchema.new().parse_file(folder.path_join("32.dc")), ERR_CYCLIC_LINK)


func test_the_size_of_a_key():
	var ai := await start_ai(make_folder().path_join("world.db"))
	# A text's length takes two bytes.
	var longest := "n".repeat(254)
	var id := ai.create_object("Thing", 1, 5, {setName = longest}, true).object_id
	assert_eq(ai.find_object("Thing", "setName", [longest]), id)
	expect_error("at most 256 bytes")
	assert_eq(ai.find_object("Thing", "setName", [longest + "n"]), -1)


func test_the_size_of_a_grid():
	var middle := TandemGridMath.follow(1.0, 32_768, 0, Vector2.ZERO)
	assert_eq(TandemGridMath.follow(1.0, 1 << 40, 0, Vector2.ZERO), middle)
	for radius in [15, 1 << 40]:
		assert_eq(TandemGridMath.around(32_768, middle, radius).size(), 31 * 31)


func test_the_size_of_a_datagram():
	var net := TandemConnections.new()
	add_child(net)
	var received := record(net.datagram_received)
	var socket: int = net.open_udp(0, "127.0.0.1")
	var send := func(size):
		var datagram := TandemDatagram.from_bytes("ab".repeat(size).hex_decode())
		return net.send_to(socket, "127.0.0.1", net.get_local_port(socket), datagram)
	assert_eq(send.call(65_505), OK)
	await until(func(): return received)
	expect_error("65505")
	assert_ne(send.call(65_506), OK)


func test_the_number_of_sockets():
	var with_more_files := ["sh", "-c", 'ulimit -n 4200 && exec "$@"', "sh"]
	var process := launch(get_script().resource_path, null, true, {}, with_more_files)
	assert_eq(await process.result(), 4096)


## Opens sockets until it is refused.
func run(_arguments) -> int:
	var net := TandemConnections.new()
	add_child(net)
	expect_error("4096 sockets are open already")
	var opened := 0
	while opened < 5000 and net.open_udp(0, "127.0.0.1") > 0:
		opened += 1
	return opened
