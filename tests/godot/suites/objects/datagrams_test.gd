extends TestCase

var net := TandemConnections.new()
var greetings := []


func before_each():
	add_child(net)


func test_the_manuals_server_is_greeted():
	var port := net.get_local_port(serve(0))
	var client := TandemConnections.new()
	add_child(client)
	var connection := client.connect_tcp("127.0.0.1", port)
	await client.connection_opened
	var datagram := TandemDatagram.new()
	datagram.add_uint16(1)
	datagram.add_string("Hello")
	client.send(connection, datagram)
	await until(func(): return greetings == [[1, "Hello"]])


func serve(port: int) -> int:
	net.datagram_received.connect(_on_datagram)
	return net.listen_tcp(port, "127.0.0.1")


func _on_datagram(connection: int, datagram: TandemDatagram) -> void:
	var kind := datagram.get_uint16()
	var text := datagram.get_string()
	if datagram.get_error() != OK:
		net.close(connection)
		return
	greetings.append([kind, text])


func test_all_that_was_sent_before_a_close_reaches_a_peer_that_keeps_talking():
	var listener := TCPServer.new()
	listener.listen(0, "127.0.0.1")
	var connection := net.connect_tcp("127.0.0.1", listener.get_local_port())
	await net.connection_opened
	await until(listener.is_connection_available)
	var slow := listener.take_connection()
	var bytes := PackedByteArray()
	bytes.resize(49_998)
	for i in 12:
		assert_eq(net.send(connection, TandemDatagram.from_bytes(bytes)), OK)
	net.close(connection)
	await frames(5)
	slow.put_data([0, 0])
	var total := [0]
	var read := func():
		total[0] += slow.get_partial_data(100_000)[1].size()
		return total[0] == 600_000
	await until(read)


func test_reading_past_the_end_is_an_error_that_stays():
	var datagram := TandemDatagram.from_bytes([200, 0, 65])
	assert_eq([datagram.get_string(), datagram.get_error()], ["", ERR_FILE_EOF])
	assert_eq([datagram.get_uint8(), datagram.get_remaining_size()], [0, 3])
	datagram.rewind()
	assert_eq([datagram.get_uint16(), datagram.get_error()], [200, OK])
	assert_eq([datagram.extract_bytes(-1).size(), datagram.get_error()], [0, ERR_FILE_EOF])
	assert_eq(TandemDatagram.from_bytes([3, 0, 0, 255, 65]).get_string(), "\ufffd\ufffdA")


func test_a_value_that_does_not_fit_is_never_sent():
	var datagram := TandemDatagram.new()
	expect_error("256 is out of range")
	assert_eq(datagram.add_uint8(256), ERR_INVALID_PARAMETER)
	expect_error("65536 bytes are more")
	assert_eq(datagram.add_string("x".repeat(65536)), ERR_INVALID_PARAMETER)
	assert_eq(datagram.get_bytes().size(), 0)
	expect_error("lacks a value")
	assert_eq(net.send(1, datagram), ERR_INVALID_PARAMETER)


func test_a_stream_is_cut_into_datagrams_however_it_arrives():
	var received := record(net.datagram_received)
	var lost := record(net.connection_lost)
	var raw := await _connect_raw()
	for byte in [2, 0, 7, 8, 0, 0, 1, 0, 9, 5, 0, 1]:
		raw.put_u8(byte)
		await frames(1)
	raw.disconnect_from_host()
	await until(func(): return lost)
	assert_eq(received.map(func(each): return Array(each[1].get_bytes())), [[7, 8], [], [9]])
	assert_has(lost[0][1], "in the middle of a datagram")


func test_a_flood_of_empty_datagrams_is_spread_over_frames_and_none_is_lost():
	var by_frame := {}
	var count := func(_connection, _datagram):
		by_frame[Engine.get_process_frames()] = by_frame.get(Engine.get_process_frames(), 0) + 1
	net.datagram_received.connect(count)
	var lost := record(net.connection_lost)
	var raw := await _connect_raw()
	raw.put_data("0000".repeat(5000).hex_decode())
	raw.disconnect_from_host()
	await until(func(): return lost)
	assert_eq(by_frame.values().max(), 1024)
	assert_eq(by_frame.values().reduce(func(sum, each): return sum + each), 5000)


func test_a_peer_that_does_not_read_fills_a_bounded_queue_and_loses_nothing():
	var opened := record(net.connection_opened)
	var raw := await _connect_raw()
	await until(func(): return opened)
	var datagram := TandemDatagram.from_bytes("ab".repeat(65535).hex_decode())
	var sent := 0
	while sent < 2000 and net.send(opened[0][0], datagram) == OK:
		sent += 1
	assert_eq(net.send(opened[0][0], datagram), ERR_BUSY)
	var total := [0]
	var has_all := func():
		total[0] += raw.get_partial_data(1 << 22)[1].size()
		return total[0] == sent * 65537
	await until(has_all)


func test_a_call_to_a_closed_port_is_lost():
	var listener := net.listen_tcp(0, "127.0.0.1")
	var port := net.get_local_port(listener)
	net.close(listener)
	var lost := record(net.connection_lost)
	var connection := net.connect_tcp("127.0.0.1", port)
	await until(func(): return lost)
	assert_eq(lost[0][0], connection)
	assert_has(lost[0][1], "refused")


func _connect_raw() -> StreamPeerTCP:
	var raw := StreamPeerTCP.new()
	raw.connect_to_host("127.0.0.1", net.get_local_port(net.listen_tcp(0, "127.0.0.1")))
	await until(func(): return raw.poll() == OK and raw.get_status() == raw.STATUS_CONNECTED)
	raw.set_no_delay(true)
	return raw
