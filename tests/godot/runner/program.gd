class_name Program
extends RefCounted
## A process that a test starts. It takes a signal only while it runs: Godot gives -1 for a process
## that it could not start, and a signal to -1 goes to all of the user's processes.

## What stands for a signal on Windows: Ctrl+C, and the closing of the console.
const CONSOLE_EVENTS: Dictionary[String, int] = {INT = 0, TERM = 2}

var pid: int


func _init(path: String, arguments: Array) -> void:
	pid = OS.create_process(path, arguments)


func is_running() -> bool:
	return pid > 0 and OS.is_process_running(pid)


func exit_code() -> int:
	return OS.get_process_exit_code(pid) if pid > 0 else -1


## Ends it at once, as a power cut would.
func kill() -> void:
	if is_running():
		OS.kill(pid)
		# Godot has collected the process, so the id may soon be another's.
		pid = -1


## [param name] is that of a signal, such as "TERM".
static func signal_process(id: int, name: String) -> void:
	if id <= 0:
		push_error("No process has the id %d." % id)
	elif OS.has_feature("windows"):
		OS.create_process(OS.get_environment("TANDEM_CONSOLE_EVENT"), [id, CONSOLE_EVENTS[name]])
	else:
		OS.execute("sh", ["-c", "kill -%s %d" % [name, id]])


func send_signal(name: String) -> void:
	if is_running():
		signal_process(pid, name)


## Asks it to end, and blocks until it has.
func terminate() -> void:
	send_signal("TERM")
	_wait()


func _wait() -> void:
	while is_running():
		OS.delay_msec(20)
