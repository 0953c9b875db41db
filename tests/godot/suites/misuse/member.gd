## Something of a class that a script can call: a method, or the setter of a script's variable.

const Surface := preload("res://suites/api/surface.gd")

static var _by_class := {}

var owner: String
var name: String
var parameters: Array
var is_static := false
var is_variable := false
## Whether the engine declares it, and Tandem implements it.
var is_inherited := false
## The property that it sets, if it is a setter.
var property := ""


static func all_of(type: String) -> Array:
	if type in _by_class:
		return _by_class[type]
	var members := []
	for ancestor in Surface.lineage(type):
		var properties := Surface.properties(ancestor).filter(Surface.is_public)
		for method in Surface.methods(ancestor).filter(Surface.is_public):
			var member := new(type, method.name, method.args)
			member.is_static = method.flags & METHOD_FLAG_STATIC != 0
			member.is_inherited = ancestor != type
			# These are wholly the engine's.
			if member.is_inherited and (member.is_static or "_var" in member.name):
				continue
			members.append(member)
			for known in [] if Surface.script_of(type) else properties:
				if ClassDB.class_get_property_setter(ancestor, known.name) == method.name:
					member.property = known.name
					member.parameters = [method.args[0].merged({name = known.name}, true)]
		for variable in properties if Surface.script_of(type) else []:
			members.append(new(type, variable.name, [variable]))
			members[-1].is_variable = true
			members[-1].property = variable.name
	_by_class[type] = members
	return members


func _init(type: String, member: String, declared: Array):
	owner = type
	name = member
	parameters = declared


## [param subject] is null for a class that has only static methods.
func use(subject: Object, arguments: Array) -> Variant:
	if is_variable:
		subject.set(name, arguments[0])
		return null
	if subject == null:
		return ClassDB.callv("class_call_static", [owner, name] + arguments)
	return subject.callv(name, arguments)


func _to_string() -> String:
	return "%s.%s" % [owner, name]
