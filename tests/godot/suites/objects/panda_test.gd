extends TestCase
## Compares with Panda3D itself, which runs the programs in tests/tools/panda.

const Nats := preload("res://suites/objects/nats.gd")
## Panda3D is installed for Linux.
const LINUX_ONLY := true
const TIMEOUT := 300.0

var values := {
	"bool": true,
	"int8": -128,
	"int16": -32768,
	"int32": -(1 << 31),
	"int64": 1 << 63,
	"uint8": 255,
	"uint16": 65535,
	"uint32": (1 << 32) - 1,
	"uint64": -1,
	"float32": 1.5,
	"float64": -0.1,
	"string": "naïve 語",
	"string32": "",
	"blob": PackedByteArray([0, 255]),
	"blob32": "fe".repeat(1000).hex_decode(),
}


func test_hashes_and_bytes_equal_panda3ds_on_generated_schemas():
	var folder := make_folder()
	var output := []
	var arguments := ["-m", "tools.panda.oracle", folder, "100"]
	assert_eq(
		OS.execute(OS.get_environment("PANDA_PYTHON"), arguments, output, true), 0, str(output)
	)
	allow_error("TandemSchema.pack_field")
	var counts := {packed = 0, refused = 0}
	for case in JSON.parse_string(FileAccess.get_file_as_string(folder.path_join("cases.json"))):
		var schema := TandemSchema.new()
		for file in case.files:
			assert_eq(schema.parse_file(file), OK, schema.get_error())
		assert_eq(schema.get_hash(), int(case.hash), case.files[0])
		for dclass in schema.get_dclass_names():
			assert_eq(Array(schema.get_field_names(dclass)), case.classes[dclass])
		for value in case.values:
			counts["refused" if value.bytes == null else "packed"] += 1
			_compare(schema, value, "%s %s" % [case.files[0].get_file(), value.field])
			if failures.size() > 10:
				return
	print(counts)
	assert_true(counts.packed > 5000 and counts.refused > 200, str(counts))


func test_panda3d_calls_over_tcp():
	await _exchange("call", "tcp")


func test_panda3d_listens_on_tcp():
	await _exchange("listen", "tcp")


func test_panda3d_calls_over_udp():
	await _exchange("call", "udp")


func test_panda3d_listens_on_udp():
	await _exchange("listen", "udp")


func _compare(schema: TandemSchema, value: Dictionary, place: String):
	var bytes := schema.pack_field(value.dclass, value.field, _untag(value.args))
	if value.bytes == null:
		assert_true(bytes.is_empty() and schema.get_error() != "", place + " should be refused")
	else:
		assert_eq([bytes.hex_encode(), schema.get_error()], [value.bytes, ""], place)
		assert_eq(schema.unpack_field(value.dclass, value.field, bytes), _untag(value.read), place)


func _untag(tagged: Array) -> Variant:
	match tagged[0]:
		"int":
			return 1 << 63 if tagged[1] == str(1 << 63) else int(tagged[1])
		"float":
			return tagged[1].hex_decode().decode_double(0)
		"bytes":
			return tagged[1].hex_decode() if tagged[1] else PackedByteArray()
		"list":
			return tagged[1].map(_untag)
	return tagged[1]


## Each side checks what it reads, and Panda3D exits with 0 only if all was right.
func _exchange(role: String, protocol: String):
	var net := TandemConnections.new()
	add_child(net)
	var opened := record(net.connection_opened)
	var received := record(net.datagram_received)
	var socket := (
		net.open_udp(0, "127.0.0.1") if protocol == "udp" else net.listen_tcp(0, "127.0.0.1")
	)
	var port := net.get_local_port(socket) if role == "call" else Nats.free_port()
	var ready_file := make_folder().path_join("ready")
	var arguments := ["-m", "tools.panda.echo", role, protocol, str(port), ready_file]
	var panda := start_program(OS.get_environment("PANDA_PYTHON"), arguments)
	await until(func(): return FileAccess.file_exists(ready_file), 60)
	if role == "call":
		await until(func(): return received)
		port = received[0][1].get_port()
	elif protocol == "tcp":
		net.connect_tcp("localhost", port)
		await until(func(): return opened)
	var datagram := TandemDatagram.new()
	for kind in values:
		datagram.call("add_" + kind, values[kind])
	if protocol == "tcp":
		assert_eq(net.send(opened[0][0], datagram), OK)
	else:
		assert_eq(net.send_to(socket, "127.0.0.1", port, datagram), OK)
	await until(func(): return received and not panda.is_running(), 60)
	assert_eq(panda.exit_code(), 0)
	assert_eq(received[0][1].get_bytes(), datagram.get_bytes())
	for kind in values:
		assert_eq(received[0][1].call("get_" + kind), values[kind], kind)
