extends Logger
## Picks out the errors that no wrong call may cause: one that stops a script, and these.

## A panic, an argument that got as far as the binding, a call that the engine calls broken, and an
## allocation that it was refused.
const SIGNS := ["[panic", "panicked", "godot-rust", "Bug:", 'Parameter "mem']

## What is being tried, to name in a fault.
var attempt := ""
## The first attempt that caused each fault.
var faults := {}
## The errors since it was last cleared.
var recent := []

var _mutex := Mutex.new()


func _log_error(_function, file, line, code, rationale, _notify, type, _backtraces):
	var message: String = (code + " " + rationale).left(400).replace("\n", " ")
	_mutex.lock()
	recent.append(message)
	if type == ERROR_TYPE_SCRIPT or SIGNS.any(message.contains):
		faults.get_or_add("%s:%d %s" % [file.get_file(), line, message.left(200)], attempt)
	_mutex.unlock()
