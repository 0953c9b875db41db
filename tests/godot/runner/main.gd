extends Node
## Runs the tests of one suite, or the `run` method of a process that a test launched.
##
## Its one argument is the order, as JSON. It reports in marked lines, for tests/tools/suite.py.

const MARK := "@@runner "

var _order: Dictionary
var _errors := ErrorLog.new()
var _returned := false


func _ready() -> void:
	_order = JSON.parse_string(OS.get_cmdline_user_args()[0])
	for key: String in ["scratch", "stock_project"]:
		_order[key] = LinuxProgram.own_path(_order.get(key, ""))
	var script := load(_order.suite) as GDScript
	if script == null or not script.can_instantiate():
		get_tree().quit(1)
		return
	if _order.get("jolt", false) and not _runs_jolt():
		push_error("This engine does not run Jolt.")
	await get_tree().process_frame
	OS.add_logger(_errors)
	var scripts := TestCase.find_files("res://", "gd")
	for method: String in _order.tests:
		print(MARK, JSON.stringify({begin = method}))
		var failures := await _run(script, method)
		var loaded := scripts.filter(ResourceLoader.has_cached)
		print(MARK, JSON.stringify({failures = failures, returned = _returned, scripts = loaded}))
	OS.remove_logger(_errors)
	get_tree().quit()


func _runs_jolt() -> bool:
	return get_tree().root.world_3d.direct_space_state.get_class().begins_with("Jolt")


func _run(script: GDScript, method: String) -> Array[String]:
	var orphans := Node.get_orphan_node_ids().size()
	var settings := _save_settings()
	var test: TestCase = script.new()
	test.name = "Test"
	test.prepare(_order, _errors)
	if _order.get("jolt", false):
		# Under virtual time, steps can come faster than a busy machine runs Jolt's threads.
		_errors.expect("exceeded the maximum number of jobs", false)
	get_tree().root.add_child(test)
	var failures := test.failures

	_returned = false
	_call(test, method)
	var deadline: float = Time.get_ticks_msec() + _order.timeout * 1000.0
	var posted := 0
	while not (_returned or test.is_stuck or _errors.has_script_error()):
		# The folder goes when whoever started this process does.
		if Time.get_ticks_msec() > deadline or not DirAccess.dir_exists_absolute(_order.scratch):
			failures.append("timed out after %d s" % _order.timeout)
			break
		if method == "run" and failures.size() + _errors.unexpected().size() > posted:
			posted = failures.size() + _errors.unexpected().size()
			test.parent.post("failures", failures + _errors.unexpected())
		await get_tree().process_frame
	await get_tree().process_frame
	if not _returned and failures.is_empty():
		failures.append("it stopped at a script error")
	if test.assertions == 0 and method != "run":
		failures.append("it asserted nothing")

	test.clean_up()
	test.free()
	for restore in settings:
		restore.call()
	for i in 2:
		await get_tree().process_frame
	failures.append_array(_errors.take_failures())
	# The editor keeps nodes of its own outside the tree.
	if Node.get_orphan_node_ids().size() > orphans and not Engine.is_editor_hint():
		failures.append("it leaked %d nodes" % (Node.get_orphan_node_ids().size() - orphans))
	return failures


func _call(test: TestCase, method: String) -> void:
	await test.call(&"before_each")
	if method == "run":
		var arguments: Variant = await test.parent.receive("arguments")
		test.parent.post("result", await test.call(method, arguments))
	else:
		await test.call(method)
	_returned = true


## Returns calls that undo what a test may do to the engine.
func _save_settings() -> Array[Callable]:
	var calls: Array[Callable] = []
	for property: StringName in [&"paused", &"multiplayer_poll", &"physics_interpolation"]:
		calls.append(get_tree().set.bind(property, get_tree().get(property)))
	for property: StringName in [&"time_scale", &"physics_ticks_per_second", &"max_fps"]:
		calls.append(Engine.set.bind(property, Engine.get(property)))
	return calls
