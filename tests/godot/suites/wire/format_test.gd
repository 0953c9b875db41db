extends WorldTestCase
## The parts of protocol 4 that need the engine: the hello, Variants and the variables of an input.
## A stock client plays a peer of that version, with recorded bytes and with damaged ones.

const FIXED_FPS := 60
const TIMEOUT := 180.0

const MARK := "d75a9e31c40bf286"
const HELLO := "000400"
const LOADED := "020000"
## Up to the arguments of a reliable call by the name "v".
const CALL_UP := "020100010176"
const CALL_DOWN := "020a00010176"
const PAD := "0000803f0000004000004040152828390002820000807f2e0000a08f2010387b03"

var stock: Node
## What the stock client has had after the mark, and the argument of each call that the server ran.
var heard: Array[String] = []
var arrived := []
var random := RandomNumberGenerator.new()


class Pad:
	extends TandemInput

	@export var throttle := 0.5
	@export var aim := Vector3.ZERO
	@export var gear := 1
	@export var horn := false
	@export var word := ""
	@export var steer := 0.0
	@export var list := []

	func values() -> Array:
		return [throttle, aim, gear, horn, word, steer, list]


func before_each():
	super()
	random.seed = 1
	world.register_rpc("v", func(...values): arrived.append(values), TandemWorld.TARGET_OTHERS)
	stock = dial(CLEAN, add_branch("Stock", SceneMultiplayer.new()))
	stock.multiplayer.peer_packet.connect(
		func(_id, packet): heard.append(packet.hex_encode().trim_prefix(MARK))
	)
	await until(func(): return not heard.is_empty())
	say(HELLO.hex_decode())
	say(LOADED.hex_decode())
	await ticks(3)


func say(message: PackedByteArray) -> void:
	stock.multiplayer.send_bytes(MARK.hex_decode() + message, 1)


## Each is the bytes and the value.
func recorded() -> Array:
	var lines := FileAccess.get_file_as_string("res://suites/wire/values_1.txt").split("\n", false)
	var rows := Array(lines).map(func(line): return line.split(" ", true, 1))
	assert_true(rows.size() > 40)
	return rows.map(func(row): return [row[0].hex_decode(), str_to_var(row[1])])


func varint(number: int) -> PackedByteArray:
	if number < 128:
		return [number]
	return PackedByteArray([number & 127 | 128]) + varint(number >> 7)


## What follows the name in a call between the server and a client that has this one argument.
func call_tail(value: PackedByteArray) -> String:
	return varint(value.size() + 3).hex_encode() + "1c0001" + value.hex_encode() + "02"


func damaged(original: PackedByteArray) -> PackedByteArray:
	var bytes := original.duplicate()
	for i in random.randi_range(1, 3):
		var at := random.randi_range(0, bytes.size() - 1)
		var telling := [0, 1, 2, 4, 21, 22, 24, 27, 28, 47, 58, 0x7f, 0x80, 0xed, 0xff]
		match random.randi_range(0, 5):
			0:
				bytes.resize(at + 1)
			1:
				bytes.insert(at, random.randi_range(0, 70))
			2:
				bytes[at] = random.randi_range(0, 70)
			3:
				bytes[at] = telling[random.randi_range(0, telling.size() - 1)]
			_:
				bytes[at] ^= 1 << random.randi_range(0, 7)
	return bytes


## Sends one input for the object's first input node, and waits for the tick that uses it.
func send_input(thing: Node, bytes: PackedByteArray) -> void:
	var id := world.get_net_id(thing)
	var frame := PackedByteArray([1, id & 0xfffff, id >> 20, 0, bytes.size()]) + bytes
	# Pairs of a value and its width: a reply with no acknowledgement, then the frame's header.
	var fields := [[0, 37], [1, 2], [1, 2], [world.get_tick() + 3, 32], [1, 13]]
	var width := int(log(frame.size() + 4.5) / log(2))
	fields += [[1, 2], [0, 5], [1 << (width - 2), width - 1], [frame.size() + 4, width]]
	fields += Array(frame).map(func(byte): return [byte, 8]) + [[0, 1]]
	var reply := PackedByteArray([3])
	var used := 0
	for field in fields:
		for bit in field[1]:
			if used % 8 == 0:
				reply.append(0)
			reply[-1] |= (field[0] >> bit & 1) << used % 8
			used += 1
	say(reply)
	await ticks(4)


func spawn_pad() -> Node:
	var pad := build(Pad.new(), {name = "Pad", quantize = {"steer": [0.0, 31.0, 5]}})
	return world.spawn(replicated(Node3D.new(), {}, [pad]), id_of(stock))


func test_the_server_says_the_recorded_hello_and_takes_it():
	assert_eq(heard[0], HELLO)
	assert_true(server.multiplayer.session.get_player(id_of(stock)).loaded)


func test_recorded_values_are_read_to_the_same_meaning():
	for row in recorded():
		arrived.clear()
		say((CALL_UP + call_tail(row[0])).hex_decode())
		await until(func(): return not arrived.is_empty(), 5.0, row[0].hex_encode())
		assert_eq(var_to_str(arrived[0]), var_to_str([row[1]]))


func test_values_are_written_as_recorded():
	for row in recorded():
		assert_eq(world.call_rpc("v", [row[1]]), OK)
		await ticks(2)
		assert_has(heard, CALL_DOWN + call_tail(row[0]), var_to_str(row[1]))


func test_a_recorded_input_is_read_to_the_same_meaning():
	var thing := spawn_pad()
	await send_input(thing, PAD.hex_decode())
	assert_eq(thing.get_node("Pad").values(), [0.25, Vector3(1, 2, 3), -3, true, "go", 23.0, [1.5]])


func test_damaged_values_are_dropped_in_silence_or_survive_another_trip():
	var sent := 0
	for row in recorded():
		for i in 150:
			say((CALL_UP + call_tail(damaged(row[0]))).hex_decode())
			sent += 1
			if sent % 15 == 0:
				await ticks(1)
	await ticks(5)
	assert_between(arrived.size(), sent * 0.2, sent * 0.8)
	var accepted := arrived.duplicate()
	arrived.clear()
	heard.clear()
	for values in accepted:
		assert_eq(world.call_rpc("v", values), OK)
	await ticks(2)
	for message in heard.filter(func(it): return it.begins_with(CALL_DOWN)):
		say((CALL_UP + message.trim_prefix(CALL_DOWN)).hex_decode())
	await until(func(): return arrived.size() == accepted.size())
	for i in accepted.size():
		assert_eq(var_to_str(arrived[i]), var_to_str(accepted[i]))


func test_a_damaged_input_stays_finite_and_in_range():
	var thing := spawn_pad()
	var pad := thing.get_node("Pad")
	var seen := {}
	for i in 400:
		await send_input(thing, damaged(PAD.hex_decode()))
		assert_true(is_finite(pad.throttle) and pad.aim.is_finite())
		assert_true(pad.list.all(func(it): return it is not float or is_finite(it)))
		assert_between(pad.steer, 0.0, 31.0)
		seen[var_to_str(pad.values())] = true
	assert_true(seen.size() > 200, "%d distinct inputs" % seen.size())
