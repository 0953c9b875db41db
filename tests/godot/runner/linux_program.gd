class_name LinuxProgram
extends Program
## A Linux program that a test starts under Wine, which tells neither its id nor its end.

const DRIVE := "Z:"

var _id_file: String
var _linux_id := ""


func _init(path: String, arguments: Array, folder: String) -> void:
	_id_file = folder.path_join("id")
	var script := folder.path_join("start")
	var file := FileAccess.open(script, FileAccess.WRITE)
	file.store_string('echo $$ >"$1.part"; mv "$1.part" "$1"; shift; exec "$@"')
	file.close()
	var command := [script, _id_file, path] + arguments
	super(DRIVE + "/bin/sh", command.map(func(it: String) -> String: return it.trim_prefix(DRIVE)))
	for attempt in 3000:
		if FileAccess.file_exists(_id_file):
			_linux_id = FileAccess.get_file_as_string(_id_file).strip_edges()
			break
		OS.delay_msec(10)


## Returns a path that may be Linux's, as this process must spell it.
static func own_path(path: String) -> String:
	return DRIVE + path if OS.has_feature("windows") and path.begins_with("/") else path


func is_running() -> bool:
	return _linux_id and DirAccess.dir_exists_absolute("%s/proc/%s" % [DRIVE, _linux_id])


func send_signal(name: String) -> void:
	if is_running():
		OS.create_process(DRIVE + "/bin/kill", ["-" + name, _linux_id])


func kill() -> void:
	send_signal("KILL")
	_wait()
