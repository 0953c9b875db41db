class_name TestCase
extends Node
## The base of a suite: assertions, waiting, and other processes. Each test gets a new instance,
## at /root/Test, which is freed afterwards with all its children.

## Is never emitted: a test that is stuck waits for it.
signal never

var failures: Array[String] = []
var assertions := 0
## Set when a wait has failed, which ends the test.
var is_stuck := false
## Turn it off where nothing depends on real time, so that a failing wait ends sooner.
var waits_on_the_clock := true
## In a launched process, the line to the test that launched it.
var parent: Mailbox

var _order: Dictionary
var _error_log: ErrorLog
var _launched: Array[GodotProcess] = []
var _clean_ups: Array[Callable] = []


## Returns the paths of all files under [param folder] with this extension.
static func find_files(folder: String, extension: String) -> Array[String]:
	var paths: Array[String] = []
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == extension:
			paths.append(folder.path_join(file))
	for child in DirAccess.get_directories_at(folder):
		paths.append_array(find_files(folder.path_join(child), extension))
	return paths


## Override to set up each test. It may await.
func before_each() -> void:
	pass


## Calls [param action] when the test is over, however it ends; the last one given goes first.
func after(action: Callable) -> void:
	_clean_ups.push_front(action)


func assert_true(condition: bool, message := "") -> bool:
	return _check(condition, "expected true", message)


func assert_false(condition: bool, message := "") -> bool:
	return _check(not condition, "expected false", message)


## Values of different types are unequal, except for numbers and for kinds of string.
func assert_eq(actual: Variant, expected: Variant, message := "") -> bool:
	var same := _equal(actual, expected)
	return _check(same, "" if same else _mismatch(actual, expected), message)


func assert_ne(actual: Variant, other: Variant, message := "") -> bool:
	return _check(not _equal(actual, other), "got %s" % [actual], message)


## For numbers, vectors and quaternions (in radians).
func assert_near(actual: Variant, expected: Variant, tolerance: float, message := "") -> bool:
	var distance: float
	if actual is Quaternion:
		distance = actual.angle_to(expected)
	elif actual is float or actual is int:
		distance = absf(actual - expected)
	else:
		distance = actual.distance_to(expected)
	var problem := "%s, give or take %s" % [_mismatch(actual, expected), tolerance]
	return _check(distance <= tolerance, problem, message)


## Both ends are allowed.
func assert_between(actual: float, low: float, high: float, message := "") -> bool:
	var problem := "expected %s to %s, got %s" % [low, high, actual]
	return _check(low <= actual and actual <= high, problem, message)


## For strings, arrays and the keys of dictionaries.
func assert_has(whole: Variant, part: Variant, message := "") -> bool:
	return _check(part in whole, "expected %s in %s" % [part, whole], message)


func fail(message: String) -> void:
	_check(false, "failed", message)


## Requires an error or warning that contains [param text] between now and the end of the test.
func expect_error(text: String) -> void:
	assertions += 1
	_error_log.expect(text, true)


## Lets such errors pass, for those that depend on timing.
func allow_error(text: String) -> void:
	_error_log.expect(text, false)


## How many errors contained [param text], since it was expected or allowed.
func error_count(text: String) -> int:
	return _error_log.count(text)


## Asserts that [param condition] comes true, asking once a frame; if not, the test ends here.
## It gives up when [param limit] seconds have passed both on the clock and in physics ticks.
func until(condition: Callable, limit := 20.0, message := "") -> void:
	var place := _place()
	var last_msec := Time.get_ticks_msec() + (limit * 1000.0 if waits_on_the_clock else 0.0)
	var last_tick := Engine.get_physics_frames() + limit * Engine.physics_ticks_per_second
	assertions += 1
	while is_stuck or not condition.call():
		if is_stuck:
			await never
		if Time.get_ticks_msec() > last_msec and Engine.get_physics_frames() > last_tick:
			failures.append("%s: still false after %s s %s" % [place, limit, message])
			is_stuck = true
		await (Engine.get_main_loop() as SceneTree).process_frame


## Resumes at the start of the [param count]th physics tick from now.
func ticks(count: int) -> void:
	for i in count:
		await get_tree().physics_frame


func frames(count: int) -> void:
	for i in count:
		await get_tree().process_frame


## Loads a resource with [method ResourceLoader.load_threaded_request], within the [param limit]
## of [method until].
func load_threaded(path: String, limit := 20.0, use_sub_threads := false) -> Resource:
	ResourceLoader.load_threaded_request(path, "", use_sub_threads)
	var status := ResourceLoader.load_threaded_get_status.bind(path)
	var is_done := func() -> bool: return status.call() != ResourceLoader.THREAD_LOAD_IN_PROGRESS
	var waited_on_the_clock := waits_on_the_clock
	waits_on_the_clock = true
	await until(is_done, limit)
	waits_on_the_clock = waited_on_the_clock
	# Godot 4.6 reports a load as done before its worker lets go, and leaks an object if the
	# resource is fetched in between. Nothing tells when the worker has.
	OS.delay_msec(250)
	return ResourceLoader.load_threaded_get(path)


## Returns an array that gains the arguments, as an array, of each emission from now on.
func record(source: Signal) -> Array:
	var emissions := []
	source.connect(_append_arguments.bind(emissions))
	return emissions


## Starts another Godot, which calls `run(arguments)` of the [TestCase] at [param script].
## [param settings] override its Project Settings.
## [param wrapper] is a command to put in front of it.
func launch(
	script: String, arguments: Variant = null, with_addon := true, settings := {}, wrapper := []
) -> GodotProcess:
	var project: String = (
		ProjectSettings.globalize_path("res://") if with_addon else _order.stock_project
	)
	if settings:
		project = _overlay(project, settings)
	var process := GodotProcess.new(self, project, script, _order, wrapper)
	process.post("arguments", arguments)
	_launched.append(process)
	return process


## Starts any other program, which is killed when the test is over.
func start_program(path: String, arguments: Array) -> Program:
	var is_foreign := LinuxProgram.own_path(path) != path
	var program := (
		LinuxProgram.new(path, arguments, make_folder())
		if is_foreign
		else Program.new(path, arguments)
	)
	after(func() -> void: program.kill())
	return program


## The most memory that this process has had resident at once. Outside Linux it counts only
## the engine's.
static func peak_memory_kb() -> int:
	if not OS.has_feature("linux"):
		return OS.get_static_memory_peak_usage() >> 10
	var status := FileAccess.open("/proc/self/status", FileAccess.READ)
	var line := ""
	while not line.begins_with("VmHWM"):
		line = status.get_line()
	return line.to_int()


## Returns a new empty folder, which is removed after the suite.
func make_folder() -> String:
	var folder: String = _order.scratch.path_join(
		Crypto.new().generate_random_bytes(6).hex_encode()
	)
	DirAccess.make_dir_absolute(folder)
	return folder


## For the runner.
func prepare(order: Dictionary, error_log: ErrorLog) -> void:
	_order = order
	_error_log = error_log
	parent = Mailbox.new(self, order.scratch, "up", "down")


## For the runner.
func clean_up() -> void:
	for action in _clean_ups:
		action.call()
	for process in _launched:
		process.finish()


## Returns a project of links to the files of [param project], with other settings.
func _overlay(project: String, settings: Dictionary) -> String:
	var folder := make_folder()
	var source := DirAccess.open(project)
	source.include_hidden = true
	for entry in source.get_directories() + source.get_files():
		if OS.has_feature("windows"):
			_copy_tree(project.path_join(entry), folder.path_join(entry))
		else:
			source.create_link(project.path_join(entry), folder.path_join(entry))
	var overrides := ConfigFile.new()
	for key: String in settings:
		overrides.set_value(key.get_slice("/", 0), key.split("/", true, 1)[1], settings[key])
	overrides.save(folder.path_join("override.cfg"))
	return folder


## Few users may make links on Windows.
func _copy_tree(from: String, to: String) -> void:
	var folder := DirAccess.open(from)
	if folder == null:
		DirAccess.copy_absolute(from, to)
		return
	DirAccess.make_dir_absolute(to)
	for entry in folder.get_directories() + folder.get_files():
		_copy_tree(from.path_join(entry), to.path_join(entry))


func _append_arguments(...arguments: Array) -> void:
	var emissions: Array = arguments.pop_back()
	emissions.append(arguments)


func _check(passed: bool, problem: String, message: String) -> bool:
	assertions += 1
	if not passed:
		failures.append("%s: %s%s" % [_place(), problem, " (%s)" % message if message else ""])
	return passed


func _equal(a: Variant, b: Variant) -> bool:
	for family: Array in [[TYPE_INT, TYPE_FLOAT], [TYPE_STRING, TYPE_STRING_NAME]]:
		if typeof(a) in family and typeof(b) in family:
			return a == b
	if typeof(a) == TYPE_NIL or typeof(b) == TYPE_NIL:
		return a == b
	return typeof(a) == typeof(b) and a == b


func _mismatch(actual: Variant, expected: Variant) -> String:
	return "expected %s, got %s" % [str([expected]).left(500), str([actual]).left(500)]


## The innermost line of the call stack that is not the runner's.
func _place() -> String:
	for frame: Dictionary in get_stack():
		if not frame.source.begins_with("res://runner/"):
			return "%s:%d" % [frame.source.get_file(), frame.line]
	return "runner"
