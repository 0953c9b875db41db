extends "misuse_case.gd"
## Typed GDScript calls a method by another route, on which the engine checks nothing.

const GameStage := preload("game_stage.gd")

const RELEASE := true


func before_each():
	super()
	stage = GameStage.new(self)
	classes = Surface.classes().filter(func(type): return not Surface.script_of(type))


func test_a_freed_node_is_refused_by_name():
	await stage.play("_state_offline")
	var world: TandemWorld = stage.host.multiplayer.world
	var node := Node.new()
	node.free()
	assert_eq(world.despawn(node), ERR_INVALID_PARAMETER)
	assert_has(errors.recent[-1], "TandemWorld.despawn(): node has been freed")
	_try_each(TYPE_OBJECT, "var odd: %s = %s.new(); odd.free()", "has been freed")


func test_a_number_that_does_not_fit_is_refused_by_name():
	await stage.play("_state_offline")
	var session: TandemSession = stage.host.multiplayer.session
	assert_eq(session.kick(1 << 40, ""), ERR_INVALID_PARAMETER)
	assert_has(errors.recent[-1], "TandemSession.kick(): peer must be from -2147483648 to")
	_try_each(TYPE_INT, "var odd: int = 1 << 40 # %s %s", "")


## Calls each method with `odd` for each parameter of a type, from a script that is made for that.
func _try_each(type: int, declaration: String, complaint: String):
	for member in members():
		for index in member.parameters.size():
			var parameter: Dictionary = member.parameters[index]
			var kind: String = parameter["class_name"]
			if parameter.type != type or member.is_inherited or not stage.subjects(member.owner):
				continue
			if type == TYPE_OBJECT and ClassDB.is_parent_class(kind, "RefCounted"):
				continue
			var subject = stage.subjects(member.owner)[0]
			var script := _write(member, index, declaration % [kind, kind])
			errors.attempt = "%s, typed, parameter %d" % [member, index]
			errors.recent.clear()
			calls += 1
			script.go(subject, sound_arguments(member, subject))
			if complaint:
				assert_has(str(errors.recent), complaint, errors.attempt)


func _write(member: Member, odd_place: int, declaration: String) -> GDScript:
	var lines := ["static func go(subject: %s, sound: Array) -> void:" % member.owner]
	var names := []
	for index in member.parameters.size():
		var parameter: Dictionary = member.parameters[index]
		var type: String = "Variant" if parameter.type == TYPE_NIL else type_string(parameter.type)
		if parameter.type == TYPE_OBJECT:
			type = parameter["class_name"]
		lines.append("var a%d: %s = sound[%d]" % [index, type, index])
		names.append("odd" if index == odd_place else "a%d" % index)
	var callee: String = member.owner if member.is_static else "subject"
	lines += [declaration, "%s.%s(%s)" % [callee, member.name, ", ".join(names)]]
	var script := GDScript.new()
	script.source_code = "\n\t".join(lines)
	assert_eq(script.reload(), OK, script.source_code)
	return script
