## Tandem's objects at work, in a state that can be set up again and again.
##
## A subclass has a method `_state_NAME` for each state, and `_episode_NAME` for each piece of play
## that emits signals. Both start from nothing.

## One of Tandem's objects has come to be. [param side] is the branch or repository that it is on.
signal appeared(subject: Object, side: String)
## Tandem has called a script other than through a signal.
signal called_back(what: String)

const Surface := preload("res://suites/api/surface.gd")

var test: NetworkTestCase
## Set once something has been done that may keep the play from going on as written.
var is_disturbed := false

var _subjects := {}
var _loose := []


func _init(owner: NetworkTestCase):
	test = owner


## The names of the methods that start with [param prefix].
func list(prefix: String) -> Array:
	var names := get_method_list().map(func(method): return method.name)
	return names.filter(func(name): return name.begins_with(prefix))


func play(method: String):
	clear()
	await call(method)


func clear():
	is_disturbed = false
	_subjects.clear()
	test.remove_branches()
	for object in _loose:
		if is_instance_valid(object):
			object.free()
	_loose.clear()


## The objects of a class. If the play has none, it gets one.
func subjects(type: String) -> Array:
	if type not in _subjects:
		var made := Surface.make(type)
		if made == null:
			return [null] if _is_static(type) else []
		note(made, "spare")
		if made is Node:
			_loose.append(made)
			_home().add_child(made)
	return _subjects[type].filter(is_instance_valid)


func note(subject: Object, side: String):
	var type := Surface.class_of(subject) if subject else ""
	if type and subject not in _subjects.get_or_add(type, []):
		_subjects[type].append(subject)
		appeared.emit(subject, side)


## Changes whenever a call has ended the state.
func fingerprint() -> Array:
	var marks := []
	for type in _subjects:
		for subject in _subjects[type]:
			if (
				not is_instance_valid(subject)
				or subject is Node and subject.is_queued_for_deletion()
			):
				marks.append(type)
	return marks


## An argument with which the call is likely to get far.
func sound_value(_subject: Object, parameter: Dictionary) -> Variant:
	var by_type := {
		TYPE_BOOL: true,
		TYPE_INT: 1,
		TYPE_FLOAT: 1.0,
		TYPE_STRING: "some text",
		TYPE_VECTOR2: Vector2.ONE,
		TYPE_VECTOR3: Vector3.ONE,
		TYPE_CALLABLE: _call_back.bind("a callable"),
		TYPE_PACKED_BYTE_ARRAY: PackedByteArray([1, 2, 3]),
	}
	if parameter.type == TYPE_OBJECT or parameter.type == TYPE_NIL:
		return null
	return by_type.get(parameter.type, type_convert(null, parameter.type))


## Each makes an odd object when it is called, since a call may use that up.
func odd_objects(subject: Object, parameter: Dictionary) -> Array:
	var makers := [
		func(): return null, _freed, func(): return subject, ClassDB.instantiate.bind("RefCounted")
	]
	var type: String = parameter["class_name"]
	if not type or ClassDB.is_parent_class(type, "Node"):
		makers += [_outside, _queued_for_deletion, _home]
	if type and type != "Node" and ClassDB.class_exists(type) and ClassDB.can_instantiate(type):
		makers.append(func(): return _keep(ClassDB.instantiate(type)))
	return makers


## Like `until`, but it gives up without complaint once the play is disturbed.
func wait(condition: Callable):
	await test.until(func(): return is_disturbed or condition.call(), 60.0)


func _home() -> Node:
	return test


func _keep(object: Object) -> Object:
	if object is not RefCounted:
		_loose.append(object)
	return object


func _freed() -> Variant:
	var nodes := [Node.new()]
	nodes[0].free()
	return nodes[0]


func _outside() -> Node:
	return _keep(Node3D.new())


func _queued_for_deletion() -> Node:
	var node := _outside()
	_home().add_child(node)
	node.queue_free()
	return node


func _is_static(type: String) -> bool:
	return Surface.methods(type).all(func(method): return method.flags & METHOD_FLAG_STATIC)


func _call_back(...arguments):
	called_back.emit(arguments[-1])
