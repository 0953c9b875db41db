extends RefCounted
## A network namespace, in which a test runs commands, programs and other Godots.

## So that nothing outlives a suite that crashes.
const MORTAL := ["setpriv", "--pdeathsig", "KILL"]
const PATIENCE_MSEC := 30_000

## Its IPv4 address, once it is plugged in. That of a router is the one outside.
var address := ""
## A process in the namespace, which keeps it alive.
var pid: int

var _test: TestCase


## With [param is_own], it stands for the suite's own namespace.
func _init(test: TestCase, is_own := false):
	_test = test
	pid = OS.get_process_id()
	if not is_own:
		var ready := test.make_folder().path_join("ready")
		var script := 'ip link set lo up && touch "$0" && exec sleep infinity'
		var command := MORTAL + ["unshare", "--net", "sh", "-c", script, ready]
		pid = test.start_program(command[0], command.slice(1)).pid
		wait_for_file(ready)


## Runs lines of shell, each of which must succeed, and returns what they printed.
func run(lines: Array) -> String:
	# OS.execute() would have a shell expand the lines once more.
	var path := _write("\n".join(["set -e"] + lines))
	var output := []
	var command := _entry() + ["sh", path]
	if OS.execute(command[0], command.slice(1), output, true) != 0:
		_give_up("%s: %s" % [lines, output])
	return output[0]


func load_rules(rules: String):
	run(["nft --file '%s'" % _write(rules)])


## The program is killed when the test is over. What it prints goes to the file [param log].
func start(command: Array, log := "/dev/null") -> Program:
	return _test.start_program("sh", ["-c", 'exec "$@" >"$0" 2>&1', log] + _entry() + command)


## As [method TestCase.launch].
func launch(script: String, arguments: Variant = null, settings := {}) -> GodotProcess:
	return _test.launch(script, arguments, true, settings, _entry())


## Blocks until the file is there, and holds [param text].
func wait_for_file(path: String, text := ""):
	var deadline := Time.get_ticks_msec() + PATIENCE_MSEC
	while not (FileAccess.file_exists(path) and (not text or text in _read(path))):
		if Time.get_ticks_msec() > deadline:
			_give_up("waiting for '%s' in %s: %s" % [text, path, _read(path)])
			return
		OS.delay_msec(2)


func _entry() -> Array:
	return ["nsenter", "--target", str(pid), "--net"] + MORTAL


func _read(path: String) -> String:
	return FileAccess.get_file_as_string(path)


func _write(text: String) -> String:
	var path := _test.make_folder().path_join("file")
	FileAccess.open(path, FileAccess.WRITE).store_string(text + "\n")
	return path


func _give_up(why: String):
	_test.fail(why)
	_test.is_stuck = true
