extends Node2D
## Plays the side that its arguments name: "host" or "join", and a port.


func _ready() -> void:
	_load_scripts("res://addons/tandem")
	var arguments := OS.get_cmdline_user_args()
	var session: TandemSession = multiplayer.session
	session.bind_address = "127.0.0.1"
	session.broadcast_enabled = false
	session.password = "sesame"
	if arguments[0] == "host":
		session.host(int(arguments[1]))
		print("slim: hosting")
		await session.player_joined
		await session.player_left
	else:
		session.join("127.0.0.1:" + arguments[1], "sesame")
		await session.joined
		while not _has_won(get_node_or_null(str(multiplayer.get_unique_id()))):
			await get_tree().process_frame
		session.leave()
		var lobby: TandemLobby = load("res://addons/tandem/lobby/lobby.tscn").instantiate()
		lobby.search_for_rooms = false
		add_child(lobby)
		await get_tree().process_frame
	print("slim: done, with 3D: %s" % ClassDB.can_instantiate(&"TandemHitbox3D"))
	get_tree().quit()


func _has_won(player: CharacterBody2D) -> bool:
	return player and player.position.x >= 100.0 and player.hits > 10


func _load_scripts(folder: String) -> void:
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == "gd":
			load(folder.path_join(file))
	for child in DirAccess.get_directories_at(folder):
		if child != "editor":
			_load_scripts(folder.path_join(child))
