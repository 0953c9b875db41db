class_name Program
extends RefCounted
## A process that a test starts. It takes a signal only while it runs: Godot gives -1 for a process
## that it could not start, and a signal to -1 goes to all of the user's processes.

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


## Asks it to end, and blocks until it has.
func terminate() -> void:
	if is_running():
		OS.execute("sh", ["-c", "kill %d" % pid])
	while is_running():
		OS.delay_msec(20)
