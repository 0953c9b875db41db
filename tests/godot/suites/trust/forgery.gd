extends RefCounted
## Packets that are written by hand, byte for byte, as a modified game would write them.

enum Topic { HELLO, SESSION, CONTROL, TICK, TRANSIENT }
enum Up { LOADED, CALL, REQUEST, RELEASE, REPORT }
enum Down {
	TIMING, SCENE, KIND, SPAWN, DESPAWN, PRESENCE, MOVE, OWNER, STATE, SNAPSHOT, CALL, TICK_END
}
enum Presence { IN_TREE, TAKEN_OUT, FREED }
enum Request { NAME, READY, CHAT }
enum Notice {
	WELCOME, JOINED, REJOINED, LEFT, CHANGED, PINGS, CHAT, STARTED, RETURNED, ALL_LOADED, GOODBYE
}
enum Callee { METHOD, NAMED, EVENT }
enum System { AUTH, ADD_PEER, DEL_PEER, RELAY }

const NAME_A_PATH := 1
const RAW := 3
const SYSTEM := 7
const CALL_WITH_BYTES := 0x80
const MARK := [0xd7, 0x5a, 0x9e, 0x31, 0xc4, 0x0b, 0xf2, 0x86]
const SOURCE_PROPERTY := 6


class Bits:
	var bytes := PackedByteArray()
	var _count := 0

	func put(value: int, width: int) -> Bits:
		for bit in width:
			if _count % 8 == 0:
				bytes.append(0)
			bytes[-1] |= (value >> bit & 1) << _count % 8
			_count += 1
		return self

	## The Exp-Golomb code.
	func number(value: int, order: int) -> Bits:
		var shifted := value + (1 << order)
		var width := String.num_int64(shifted, 2).length() - 1
		return put(0, width - order).put(1, 1).put(shifted, width)

	func blob(content: PackedByteArray) -> Bits:
		number(content.size(), 2)
		for byte in content:
			put(byte, 8)
		return self


## In postcard: an int is a varint, a String has its length in front, and bytes go as they are.
static func join(parts: Array) -> PackedByteArray:
	var bytes := PackedByteArray()
	for part in parts:
		if part is int:
			while part >= 0x80:
				bytes.append(part & 0x7f | 0x80)
				part >>= 7
			bytes.append(part)
		elif part is String or part is StringName:
			bytes += sized(str(part).to_utf8_buffer())
		else:
			bytes += join(part) if part is Array else part
	return bytes


static func sized(bytes: PackedByteArray) -> PackedByteArray:
	return join([bytes.size(), bytes])


static func signed(number: int) -> int:
	return number << 1 ^ number >> 63


static func net_id(number: int) -> Array:
	return [number & 0xfffff, number >> 20]


static func marked(topic: Topic, parts: Array) -> PackedByteArray:
	return join([RAW, PackedByteArray(MARK), topic, parts])


static func hello() -> PackedByteArray:
	return marked(Topic.HELLO, [4, 0])


static func control(parts: Array) -> PackedByteArray:
	return marked(Topic.CONTROL, parts)


static func lobby(parts: Array) -> PackedByteArray:
	return marked(Topic.SESSION, parts)


## One of SceneMultiplayer's own commands.
static func system(command: System, peer: int, rest := PackedByteArray()) -> PackedByteArray:
	return join([SYSTEM, command, PackedInt32Array([peer]).to_byte_array(), rest])


## In Godot's own format: gives a child of the branch a number.
static func stock_name(number: int, node: Node) -> PackedByteArray:
	var checksum := "".join(_rpc_names(node)).md5_text().to_ascii_buffer()
	return join([NAME_A_PATH, checksum, 0, [number, 0, 0, 0], str(node.name).to_utf8_buffer(), 0])


## In Godot's own format: calls the node with that number, with the one byte 7.
static func stock_call(number: int, node: Node, method: String) -> PackedByteArray:
	return PackedByteArray([CALL_WITH_BYTES, number, _rpc_names(node).find(method), 7])


static func value(it: Variant) -> PackedByteArray:
	match typeof(it):
		TYPE_INT:
			return join([TYPE_INT, signed(it)])
		TYPE_STRING, TYPE_STRING_NAME:
			return join([TYPE_STRING, it])
		TYPE_ARRAY:
			return join([TYPE_ARRAY, 0, it.size(), it.map(value)])
		TYPE_DICTIONARY:
			var pairs: Array = it.keys().map(func(key): return [value(key), value(it[key])])
			return join([TYPE_DICTIONARY, 0, 0, it.size(), pairs])
	return join([TYPE_OBJECT, sized(var_to_bytes_with_objects(it))])


## [param object] is a net id, or 0. [param callee] is a [enum Callee], or EVENT and a tick.
static func a_call(
	object: int, callee: Variant, method: String, arguments: Array, peer := 1
) -> Array:
	var target := [1, net_id(object)] if object else [0]
	return [target, callee, method, sized(value(arguments)), signed(peer)]


## The state of an object that has no lanes. A null leaves that value out.
static func state(values: Array) -> PackedByteArray:
	var bits := Bits.new().put(0b11100, 8).put(0, 1)
	for each in values:
		bits.put(int(each != null), 1)
		if each != null:
			bits.blob(value(each))
	return sized(bits.bytes)


## A client's packet of one tick, with the bytes for the first input node of [param object].
static func input(tick: int, object: int, bytes: PackedByteArray) -> PackedByteArray:
	var bits := Bits.new().put(0, 16).put(0, 4).put(0, 1).put(0, 16).number(0, 1)
	bits.put(1, 2).put(tick, 32).number(0, 12).number(0, 1).put(0, 5)
	bits.blob(join([1, net_id(object), 0, sized(bytes)])).put(0, 1)
	return marked(Topic.TICK, [bits.bytes])


static func kind(number: int, scene: String, properties: Array) -> PackedByteArray:
	var fields := properties.map(func(property): return [SOURCE_PROPERTY, property, 0, 0])
	return control([Down.KIND, number, scene, 0, fields.size(), fields, 0, 0, 0])


## Its net id is that of [method spawned_id].
static func spawn(
	slot: int, of_kind: int, parent: String, name: String, values := [], once := {}
) -> PackedByteArray:
	var head := [Down.SPAWN, slot, net_id(spawned_id(slot)), of_kind, signed(1), 0]
	var origin := [0, sized(value(once)), 0]
	return control([head, [1, 0, parent], name, 0, origin, 1, state(values)])


static func spawned_id(slot: int) -> int:
	return 99 << 20 | 1000 + slot


static func _rpc_names(node: Node) -> PackedStringArray:
	var names := PackedStringArray(node.get_script().get_rpc_config().keys())
	names.sort()
	return names
