extends Node3D
## Never hosts or joins. It keeps a file with its state, for the test in the editor.


func _ready() -> void:
	var side := Node.new()
	side.name = "Side"
	add_child(side)
	get_tree().set_multiplayer(TandemMultiplayer.new(), side.get_path())
	side.add_child(TandemReplica.new())


func _process(_delta: float) -> void:
	var session: TandemSession = multiplayer.session
	var state := {
		name = session.player_name,
		status = session.get_status(),
		players = session.get_players().size(),
		started = session.is_game_started(),
		rtt_ms = session.get_stats().rtt_ms,
		arguments = OS.get_cmdline_user_args(),
		probed = get_tree().process_frame.get_connections().any(_is_probe),
	}
	var path := "user://%d" % OS.get_process_id()
	FileAccess.open(path, FileAccess.WRITE).store_var(state)
	DirAccess.rename_absolute(path, path + ".state")


func _is_probe(connection: Dictionary) -> bool:
	var listener: Object = connection.callable.get_object()
	return listener and listener.get_script() == load("res://addons/tandem/stats/probe.gd")
