extends Node
## One process of a prediction trial, in real time: its server or a client.
##
## Arguments: <run directory> <server|clientN>. The server creates `listening.json` there once it
## can be joined, and each side answers with `<side>.json`.

const LOOPBACK := "127.0.0.1"

var _directory: String


func _ready() -> void:
	var args := OS.get_cmdline_user_args()
	_directory = args[0]
	var config: Dictionary = JSON.parse_string(
		FileAccess.get_file_as_string(_directory.path_join("config.json"))
	)
	get_tree().create_timer(config.lifetime).timeout.connect(get_tree().quit.bind(1))
	ProjectSettings.set_setting("tandem/physics/replay", config.replay)
	var trial: BenchTrial = load("res://%s/trials/%s.gd" % [config.folder, config.trial]).new()
	trial.name = "Trial"
	trial.config = config
	add_child(trial)

	var session := TandemMultiplayer.of(self).session
	session.bind_address = LOOPBACK
	session.broadcast_enabled = false
	session.rejected.connect(_on_cut_off)
	session.left.connect(_on_cut_off)
	if args[1] == "server":
		session.dedicated = true
		session.websocket_port = config.port if config.websocket else -1
		_check(session.host(config.port))
		_write("listening", {})
		_write("server", await trial.run_server())
	else:
		_check(
			session.join("%s%s:%d" % ["ws://" if config.websocket else "", LOOPBACK, config.port])
		)
		session.set_simulation(config.rtt_ms, config.jitter_ms, config.loss_percent)
		await session.joined
		_write(args[1], await trial.run_client())


func _check(error: Error) -> void:
	if error != OK:
		push_error("Cannot start the session: " + error_string(error))
		get_tree().quit(1)


func _on_cut_off(_reason: int, detail: String) -> void:
	push_error("The session ended: " + detail)
	get_tree().quit(1)


func _write(title: String, value: Dictionary) -> void:
	var path := _directory.path_join(title + ".json")
	var file := FileAccess.open(path + ".tmp", FileAccess.WRITE)
	file.store_string(JSON.stringify(value, "", false, true))
	file.close()
	DirAccess.rename_absolute(path + ".tmp", path)
