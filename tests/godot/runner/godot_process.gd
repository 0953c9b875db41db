class_name GodotProcess
extends Mailbox
## Another Godot that a test launched. Whatever would fail a test in there fails the test here.

const Main := preload("res://runner/main.gd")

var program: Program
## Set it where a signal is to end the process, whose status then does not count.
var may_be_cut_off := false

var _judged := false


func _init(
	test: TestCase, project: String, script: String, order: Dictionary, wrapper: Array
) -> void:
	super(test, test.make_folder(), "down", "up")
	var own_order := order.merged({suite = script, tests = ["run"], scratch = folder}, true)
	var text := JSON.stringify(own_order)
	var log_file := folder.path_join("log")
	var options := ["--headless", "--path", project]
	if OS.has_feature("windows"):
		# Godot puts an argument between quotes, and does not escape those in it.
		options += ["--log-file", log_file, "--", text.replace('"', '\\"')]
		program = Program.new(OS.get_executable_path(), options)
	else:
		var command := ["-c", 'exec "$@" >"$0" 2>&1', log_file] + wrapper
		command += [OS.get_executable_path()] + options + ["--", text]
		program = Program.new("/bin/sh", command)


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
	elif not may_be_cut_off and program.exit_code() != 0:
		failures.append("ended with status %d" % program.exit_code())
	_judged = true
	var running := false
	var output := FileAccess.get_file_as_string(folder.path_join("log"))
	for line in output.replace("\r", "").split("\n", false):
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
