class_name GodotProcess
extends Mailbox
## Another Godot that a test launched. Whatever would fail a test in there fails the test here.

const Main := preload("res://runner/main.gd")

var program: Program

var _judged := false


func _init(
	test: TestCase, project: String, script: String, order: Dictionary, wrapper: Array
) -> void:
	super(test, test.make_folder(), "down", "up")
	var own_order := order.merged({suite = script, tests = ["run"], scratch = _folder}, true)
	var command := ["-c", 'exec "$@" >"$0" 2>&1', _folder.path_join("log")] + wrapper
	command += [OS.get_executable_path(), "--headless", "--path", project]
	program = Program.new("/bin/sh", command + ["--", JSON.stringify(own_order)])


## Waits for the process to end, and returns what its `run` returned.
func result(limit := 60.0) -> Variant:
	await _test.until(func() -> bool: return not is_running(), limit, "waiting for a process")
	finish()
	return _read("result") if has("result") else null


func is_running() -> bool:
	return not _judged and program.is_running()


## Ends the process at once if it still runs, as a power cut would, and judges its output.
func finish() -> void:
	if _judged:
		return
	var failures: Array = []
	if is_running():
		program.kill()
	elif program.exit_code() != 0:
		failures.append("ended with status %d" % program.exit_code())
	_judged = true
	var running := false
	for line in FileAccess.get_file_as_string(_folder.path_join("log")).split("\n", false):
		if line.begins_with(Main.MARK):
			var report: Dictionary = JSON.parse_string(line.trim_prefix(Main.MARK))
			running = report.has("begin")
			failures.append_array(report.get("failures", []))
			continue
		if not line.begins_with("Godot Engine v") and not line.begins_with("Initialize godot-rust"):
			print("[launched] ", line)
		if not running and ("ERROR" in line or "WARNING" in line):
			failures.append(line)
	# A process that was cut off made no report, but has posted its failures as they came.
	if running and has("failures"):
		failures.append_array(_read("failures"))
	for failure: String in failures:
		_test.failures.append("launched process: " + failure)
