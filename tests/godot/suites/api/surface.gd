## Finds Tandem's classes and their members in the running engine.

## Where the search for inherited members stops: what these offer is the engine's own business.
const PLAIN_BASES := ["Object", "RefCounted", "Resource", "Node", "Node2D", "Node3D"]


## The classes of the library and of the addon's scripts, without those that only the editor has.
static func classes() -> Array:
	var names := Array(ClassDB.get_class_list()).filter(
		func(name): return name.begins_with("Tandem")
	)
	for entry in ProjectSettings.get_global_class_list():
		if entry.path.begins_with("res://addons/tandem/"):
			names.append(String(entry["class"]))
	names = names.filter(func(name): return not native_class(name).begins_with("Editor"))
	names = names.filter(func(name): return ClassDB.class_exists(native_class(name)))
	names = names.filter(_is_offered.bind(names))
	names.sort()
	return names


## Null for a class of the library.
static func script_of(name: String) -> Script:
	for entry in ProjectSettings.get_global_class_list():
		if entry["class"] == name:
			return load(entry.path)
	return null


static func base_of(name: String) -> String:
	for entry in ProjectSettings.get_global_class_list():
		if entry["class"] == name:
			return entry.base
	return ClassDB.get_parent_class(name) if ClassDB.class_exists(name) else ""


## The nearest class that is not a script.
static func native_class(name: String) -> String:
	while name and not ClassDB.class_exists(name):
		name = base_of(name)
	return name


## The nearest of Tandem's classes that the object is, or "".
static func class_of(object: Object) -> String:
	var script: Script = object.get_script()
	while script:
		if script.get_global_name() and script.resource_path.begins_with("res://addons/tandem/"):
			return script.get_global_name()
		script = script.get_base_script()
	return object.get_class() if object.get_class().begins_with("Tandem") else ""


## Null if only Tandem can make one.
static func make(name: String) -> Object:
	if script_of(name):
		return script_of(name).new()
	return ClassDB.instantiate(name) if ClassDB.can_instantiate(name) else null


## The class, and the ancestors whose members it implements, such as MultiplayerPeer.
static func lineage(name: String) -> Array:
	var names := [name]
	while not script_of(name) and base_of(names[-1]) not in PLAIN_BASES:
		names.append(base_of(names[-1]))
	return names


## Each of the next three gives what the class itself declares, private members too.
static func methods(name: String) -> Array:
	var script := script_of(name)
	return script.get_script_method_list() if script else ClassDB.class_get_method_list(name, true)


static func signals(name: String) -> Array:
	var script := script_of(name)
	return script.get_script_signal_list() if script else ClassDB.class_get_signal_list(name, true)


static func properties(name: String) -> Array:
	var script := script_of(name)
	var all := (
		script.get_script_property_list() if script else ClassDB.class_get_property_list(name, true)
	)
	var heading := PROPERTY_USAGE_CATEGORY | PROPERTY_USAGE_GROUP | PROPERTY_USAGE_SUBGROUP
	return all.filter(func(property): return not property.usage & heading)


static func is_public(member: Dictionary) -> bool:
	return not member.name.begins_with("_") and not member.name.begins_with("@")


## Whether a script can make one, call the class itself, or get one from another of [param all].
static func _is_offered(name: String, all: Array) -> bool:
	if script_of(name) or ClassDB.can_instantiate(name):
		return true
	if methods(name).any(func(method): return method.flags & METHOD_FLAG_STATIC):
		return true
	var returns_it := func(method): return method["return"]["class_name"] == name
	return all.any(func(other): return methods(other).any(returns_it))
