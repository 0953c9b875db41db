## Values of each type that a method is unlikely to expect. No text here is a host's name.

const HUGE := 70000

var _by_type := {}
var _makers := {}
var _loops := []


func _init():
	var loop := [1]
	loop.append(loop)
	var knot := {}
	knot.health = knot
	_loops = [loop, knot]
	var deep := []
	for i in 300:
		deep = [deep]
	var freed := Node.new()
	var dead := [[freed], {health = freed}, freed.get_name]
	freed.free()
	var locked := [1]
	locked.make_read_only()
	var many := []
	many.resize(HUGE)
	var noise := PackedByteArray(range(300).map(func(i): return i * 151 % 256))
	var long := "é ".repeat(HUGE / 2)
	var names := ["", ":", "a:b:c", "..:name", "script", "/root:name", "position:x", "owner", long]
	var ranges := [[NAN, INF, 8], [1, 0, 0], [0, 0, 99], [-1e308, 1e308, 32], [], "", loop]

	_by_type = {
		TYPE_BOOL: [false, true],
		TYPE_INT: [0, -1, 2, 65536, 0x7FFFFFFF, -0x80000000, 0xFFFFFFFF, ~(1 << 63), 1 << 63],
		TYPE_FLOAT: [0.0, -1.0, NAN, INF, -INF, 1e-40, 3e38, 1e308],
		TYPE_STRING: ["", " ", long, "é\u202e\n[b]%s {0}", "../.. ::", "res://no such.tscn"],
		TYPE_STRING_NAME: [&"", &"no such", StringName(long)],
		TYPE_NODE_PATH: [^"", ^"..", ^"/no such", ^":a:b"],
		TYPE_VECTOR2: [Vector2.ZERO, Vector2(NAN, 1), -Vector2.INF, Vector2(3e38, 3e38)],
		TYPE_VECTOR3: [Vector3.ZERO, Vector3(NAN, 1, 1), -Vector3.INF, Vector3.ONE * 3e38],
		TYPE_TRANSFORM2D: [Transform2D() * 0.0, Transform2D() * NAN],
		TYPE_TRANSFORM3D: [Transform3D() * 0.0, Transform3D() * NAN, Transform3D() * 3e38],
		TYPE_ARRAY:
		[[], [null], [NAN, -1], loop, deep, many, dead[0], locked, [RefCounted.new()], names],
		TYPE_DICTIONARY:
		[{}, {null: null}, knot, dead[1], {script = 1}, {owner_peer = 1 << 40}, {port = -1}],
		TYPE_CALLABLE:
		[Callable(), dead[2], Callable(self, "no such"), _takes_nothing, _answer.bind(loop)],
		TYPE_PACKED_BYTE_ARRAY: [PackedByteArray(), noise, PackedByteArray(many)],
		TYPE_PACKED_STRING_ARRAY:
		[PackedStringArray(names), PackedStringArray(["health", "health"])],
	}
	_by_type[TYPE_ARRAY].append(Array([^"", ^"..", ^"no such"], TYPE_NODE_PATH, "", null))
	_by_type[TYPE_DICTIONARY].append(Dictionary({}, TYPE_STRING, "", null, TYPE_ARRAY, "", null))
	for bounds in ranges:
		_by_type[TYPE_DICTIONARY].append({health = bounds, move = bounds})


## TYPE_NIL stands for a Variant. Objects are the stage's to give.
func of_type(type: int) -> Array:
	if type != TYPE_NIL:
		return _by_type.get(type, [type_convert(null, type)])
	var all := [null, RID(), Signal()]
	for values in _by_type.values():
		all.append_array(values.slice(1, 4))
	return all


func makers(type: int) -> Array:
	if type not in _makers:
		_makers[type] = of_type(type).map(func(value): return func(): return value)
	return _makers[type]


func of_other_types(type: int) -> Array:
	var others := [null, 1.5, NAN, "no such", Vector2.ONE, _loops[0], {}, Callable()]
	return others.filter(func(value): return typeof(value) != type)


func release():
	_by_type.clear()
	_makers.clear()
	for loop in _loops:
		loop.clear()


func _takes_nothing():
	pass


func _answer(...arguments):
	return arguments[-1]
