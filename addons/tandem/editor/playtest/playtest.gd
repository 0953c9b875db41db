@tool
extends Node
## Runs a host and its clients, and tells each what to do through the debugger.
##
## The editor plays the host as it would any game. The clients are started from here, and end when
## the host does.

const Debugger := preload("../debugger/debugger.gd")

## The editor's debugger takes five games at once.
const MOST_CLIENTS := 4
## How many ports the editor tries for its debugger.
const DEBUG_PORTS := 5
const NONE := -1

var _debugger: Debugger
var _options := {}
var _debug_address := ""
var _scene := ""
var _host := NONE
var _clients: Array[int] = []
var _processes: Array[int] = []
## The arguments for a client's `join`, once the host has its room.
var _invitation := []


## Splits a command line at its spaces, but not inside quotes.
static func split_arguments(line: String) -> PackedStringArray:
	var arguments := PackedStringArray()
	for found in RegEx.create_from_string(r"""(?:"[^"]*"|'[^']*'|\S)+""").search_all(line):
		var word := found.get_string()
		arguments.append(word.substr(1, word.length() - 2) if _is_quoted(word) else word)
	return arguments


static func _is_quoted(word: String) -> bool:
	return word.length() > 1 and word[0] in "\"'" and word[0] == word[-1]


func _init(debugger: Debugger) -> void:
	_debugger = debugger
	debugger.game_started.connect(_on_game_started)
	debugger.game_stopped.connect(_on_game_stopped)
	debugger.game_is_hosting.connect(_on_game_is_hosting)


func _ready() -> void:
	set_process(false)


func _process(_delta: float) -> void:
	if not EditorInterface.is_playing_scene():
		_end()


func _exit_tree() -> void:
	_end()


## [param options] has the keys of [code]DEFAULTS[/code] in bar.gd.
func run(options: Dictionary) -> void:
	if EditorInterface.is_playing_scene():
		EditorInterface.stop_playing_scene()
		# The editor stops once more when it hears of that, in a deferred call.
		for frame in 2:
			await get_tree().process_frame
	_end()
	_debug_address = _find_debug_address()
	if options.current_scene:
		EditorInterface.play_current_scene()
	else:
		EditorInterface.play_main_scene()
	# If not, the editor is saying why.
	if EditorInterface.is_playing_scene():
		_options = options
		_scene = EditorInterface.get_playing_scene()
		set_process(true)


func _end() -> void:
	for process in _processes:
		if OS.is_process_running(process):
			OS.kill(process)
	_processes.clear()
	_clients.clear()
	_options = {}
	_invitation = []
	_host = NONE
	set_process(false)


func _on_game_started(id: int) -> void:
	if _options.is_empty():
		return
	if _host == NONE:
		_host = id
		_debugger.send(id, "seat", [0, _options])
		_start_clients()
	else:
		_clients.append(id)
		_debugger.simulate(id, _options.link)
		_debugger.send(id, "seat", [_clients.size(), _options])
		if _invitation:
			_debugger.send(id, "join", _invitation)


func _on_game_is_hosting(id: int, address: String, password: String) -> void:
	if id == _host:
		_invitation = [address, password]
		for client in _clients:
			_debugger.send(client, "join", _invitation)


func _on_game_stopped(id: int) -> void:
	if id == _host:
		_end()


func _start_clients() -> void:
	var arguments: PackedStringArray = ["--path", ProjectSettings.globalize_path("res://")]
	arguments.append_array(["--remote-debug", _debug_address])
	arguments.append_array(["--editor-pid", str(OS.get_process_id())])
	if _scene:
		arguments.append_array(["--scene", _scene])
	if _debug_option("run_debug_collisions", false):
		arguments.append("--debug-collisions")
	var own: String = ProjectSettings.get_setting("editor/run/main_run_args", "")
	arguments += split_arguments(own.split("%command%")[-1])

	# What the editor starts for Customize Run Instances counts towards the clients.
	var count: int = _options.clients
	if _debug_option("multiple_instances_enabled", false):
		count -= int(_debug_option("run_instance_count", 1)) - 1
	for client in count:
		var process := OS.create_instance(arguments)
		if process == NONE:
			push_error("Tandem could not start a client with %s." % OS.get_executable_path())
		else:
			_processes.append(process)


## The editor does not tell where its debugger listens, so this finds the port as it is about to.
func _find_debug_address() -> String:
	var settings := EditorInterface.get_editor_settings()
	var host: String = settings.get_setting("network/debug/remote_host")
	var port: int = settings.get_setting("network/debug/remote_port")
	if not _debug_option("server_keep_open", false):
		for attempt in DEBUG_PORTS - 1:
			if TCPServer.new().listen(port, host) == OK:
				break
			port += 1
	return "tcp://%s:%d" % [host, port]


func _debug_option(key: String, default: Variant) -> Variant:
	return EditorInterface.get_editor_settings().get_project_metadata("debug_options", key, default)
