## Describes the public API of the running engine as lines, and compares it with recorded ones.

const Surface := preload("surface.gd")

const RECORDED := "res://suites/api/api.txt"
const ADDON := "res://addons/tandem"
const HEADER := """# Tandem's public API, as Godot reports it. A line that is here must stay true.
# ci/api adds what is new. A method that has gained optional arguments has a line for each form.
"""
const KINDS := ["class", "constant", "property", "signal", "method", "virtual", "setting", "flag"]


static func recorded() -> Array:
	var lines := Array(FileAccess.get_file_as_string(RECORDED).split("\n", false))
	return lines.filter(func(line): return not line.begins_with("#"))


static func current() -> Array:
	var lines := _settings() + _flags()
	for type in Surface.classes():
		var script := Surface.script_of(type)
		var place := " in " + script.resource_path if script else ""
		var own := _samples(type)
		var note := "" if own.makes else ", which only Tandem makes"
		lines.append("class %s extends %s%s%s" % [type, Surface.base_of(type), place, note])
		lines += _constants(type) + _properties(type, own.samples) + _functions(type)
		for sample in own.samples:
			if sample is Node:
				sample.free()
	return lines


## A sentence for each of the [param promised] lines that [param actual] does not keep.
static func breaks(promised: Array, actual: Array) -> Array:
	var now := {}
	for line in actual:
		now[_key(line)] = line
	var sentences := []
	for line in promised:
		if _key(line) not in now:
			sentences.append("removed: " + line)
		elif not _keeps(now[_key(line)], line):
			sentences.append("changed: %s\n    now: %s" % [line, now[_key(line)]])
	return sentences


## The text of the listing with all of both, a paragraph for each class.
static func merge(promised: Array, actual: Array) -> String:
	var paragraphs := {}
	var lines := promised + actual.filter(func(line): return line not in promised)
	lines.sort_custom(func(a, b): return _rank(a) < _rank(b))
	for line in lines:
		paragraphs[_rank(line)[0]] = paragraphs.get(_rank(line)[0], "\n") + line + "\n"
	return HEADER + "".join(paragraphs.values())


static func _rank(line: String) -> Array:
	var kind := line.get_slice(" ", 0)
	var owner := kind if kind in ["setting", "flag"] else _key(line).get_slice(" ", 1)
	return [owner.get_slice(".", 0), KINDS.find(kind), line]


## Such as "method TandemWorld.spawn".
static func _key(line: String) -> String:
	return RegEx.create_from_string("^\\S+ [^ (:]+").search(line).get_string()


## Whether a script or scene that was written for the line [param old] still works.
static func _keeps(new: String, old: String) -> bool:
	match old.get_slice(" ", 0):
		"class":
			return new == old or new == old.trim_suffix(", which only Tandem makes")
		"property":
			var now_writable := (
				old.ends_with(", read-only") and new.begins_with(old.left(-11) + " = ")
			)
			return new in [old, old + ", stored"] or now_writable
		"method":
			return _keeps_method(new, old)
		"signal", "virtual":
			return _parameters(new) == _parameters(old) and _result(new) == _result(old)
	return new == old


static func _keeps_method(new: String, old: String) -> bool:
	var before := _parameters(old)
	var after := _parameters(new)
	for index in maxi(before.size(), after.size()):
		if index >= after.size():
			return false
		if index >= before.size():
			if " = " not in after[index]:
				return false
		elif before[index] not in [after[index], after[index].get_slice(" = ", 0)]:
			return false
	return _result(old) in [_result(new), "void"]


## The type and default of each, without its name: arguments are passed by position.
static func _parameters(line: String) -> Array:
	var inside := line.substr(line.find("(") + 1, line.rfind(")") - line.find("(") - 1)
	return Array(
		RegEx.create_from_string("(^|, )\\w+: ").sub(inside, "\n", true).split("\n", false)
	)


static func _result(line: String) -> String:
	return line.substr(line.rfind(")") + 1).trim_prefix(" -> ")


## Two new objects, so that a default that is random can be told from one that is not.
static func _samples(type: String) -> Dictionary:
	var samples := [Surface.make(type), Surface.make(type)]
	var makes: bool = samples[0] != null
	if not makes:
		for index in 2:
			var api := TandemMultiplayer.new()
			for part in [api.session, api.world].filter(func(part): return part.is_class(type)):
				samples[index] = part
	return {makes = makes, samples = samples}


static func _constants(type: String) -> Array:
	var script := Surface.script_of(type)
	var values := script.get_script_constant_map() if script else {}
	for name in [] if script else ClassDB.class_get_integer_constant_list(type, true):
		values[name] = ClassDB.class_get_integer_constant(type, name)
	var names := values.keys().filter(
		func(name): return not name.begins_with("_") and values[name] is not Object
	)
	return names.map(func(name): return "constant %s.%s = %s" % [type, name, _text(values[name])])


static func _properties(type: String, samples: Array) -> Array:
	var lines := []
	for property in Surface.properties(type):
		var is_stored: bool = property.usage & PROPERTY_USAGE_STORAGE != 0
		if not Surface.is_public(property) and not is_stored:
			continue
		var line := "property %s.%s: %s" % [type, property.name, _type(property)]
		var value = samples[0].get(property.name) if samples[0] else null
		var is_fixed := (
			not Surface.script_of(type)
			and not ClassDB.class_get_property_setter(type, property.name)
		)
		if is_fixed:
			line += ", read-only"
		elif value is String and value == ProjectSettings.get_setting("application/config/name"):
			line += " = the project's name"
		elif samples[0] and value is not Object and value == samples[1].get(property.name):
			line += " = " + _text(value)
		lines.append(line + ", stored" if is_stored and not is_fixed else line)
	return lines


static func _functions(type: String) -> Array:
	var lines := []
	for known in Surface.signals(type).filter(Surface.is_public):
		lines.append("signal %s.%s" % [type, _signature(known)])
	for method in Surface.methods(type):
		var is_virtual: bool = method.flags & METHOD_FLAG_VIRTUAL != 0
		if is_virtual or Surface.is_public(method):
			var result := _type(method["return"])
			if result == "Variant" and not method["return"].usage & PROPERTY_USAGE_NIL_IS_VARIANT:
				result = "void"
			if method.flags & METHOD_FLAG_STATIC:
				result += ", static"
			var kind := "virtual" if is_virtual else "method"
			lines.append("%s %s.%s -> %s" % [kind, type, _signature(method), result])
	return lines


static func _signature(function: Dictionary) -> String:
	var parameters: Array = function.args.map(func(one): return "%s: %s" % [one.name, _type(one)])
	for index in range(-function.default_args.size(), 0):
		parameters[index] += " = " + _text(function.default_args[index])
	return "%s(%s)" % [function.name, ", ".join(parameters)]


static func _settings() -> Array:
	var lines := []
	for setting in ProjectSettings.get_property_list():
		if setting.name.begins_with("tandem/"):
			var default = ProjectSettings.property_get_revert(setting.name)
			lines.append("setting %s: %s = %s" % [setting.name, _type(setting), _text(default)])
	return lines


## The options that are named in a script which reads the command line.
static func _flags() -> Array:
	var lines := {}
	for path in TestCase.find_files(ADDON, "gd"):
		var source := FileAccess.get_file_as_string(path)
		if "get_cmdline" in source and "/editor/" not in path:
			for found in RegEx.create_from_string('"(--[a-z][a-z-]*)=?"').search_all(source):
				lines["flag " + found.get_string(1)] = true
	return lines.keys()


static func _type(info: Dictionary) -> String:
	if info["class_name"]:
		return String(info["class_name"]).trim_prefix("@GlobalScope.")
	if info.type == TYPE_ARRAY and info.hint == PROPERTY_HINT_ARRAY_TYPE and info.hint_string:
		return "Array[%s]" % info.hint_string
	return "Variant" if info.type == TYPE_NIL else type_string(info.type)


static func _text(value: Variant) -> String:
	return var_to_str(value).replace("\n", "")
