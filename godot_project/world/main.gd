extends Node
## Starts the parts of the example world that the arguments after "--" name, by default all:
## [code]--roles=server,login,district,client --bus=nats://127.0.0.1:4222 --port=7198 --bind=*
## --database=user://world.db --servers=127.0.0.1:7198[/code]

var options: Dictionary[String, String] = {
	roles = "server,login,district,client",
	bus = "",
	port = "7198",
	bind = "*",
	database = "user://world.db",
	servers = "",
}

var _schema: TandemSchema = preload("res://world/world.dc")


func _ready() -> void:
	if get_tree().current_scene == self and not _read_arguments():
		get_tree().quit(2)
		return
	for role: String in options.roles.split(","):
		if _start(role) != OK:
			get_tree().quit(1)
			return


func _read_arguments() -> bool:
	for argument: String in OS.get_cmdline_user_args():
		var parts := argument.trim_prefix("--").split("=", true, 1)
		if parts.size() != 2 or parts[0] not in options:
			push_error("Unknown argument %s. The options are %s." % [argument, options.keys()])
			return false
		options[parts[0]] = parts[1]
	return true


func _start(role: String) -> Error:
	match role:
		"server":
			return _start_server()
		"login":
			return _start_ai("WorldLogin", WorldRules.LOGIN_ID)
		"district":
			return _start_ai("WorldKeeper", WorldRules.KEEPER_ID)
		"client":
			var screen := WorldScreen.new()
			var servers := options.servers if options.servers else "127.0.0.1:" + options.port
			screen.player.servers = servers.split(",")
			add_child(screen)
			return OK
	push_error("Unknown role '%s'. The roles are server, login, district and client." % role)
	return ERR_INVALID_PARAMETER


func _start_server() -> Error:
	var server := TandemServerRepository.new()
	server.schema = _schema
	server.bus_url = options.bus
	server.bind_address = options.bind
	add_child(server)
	return server.listen(int(options.port))


func _start_ai(global_class: String, id: int) -> Error:
	var ai := TandemAIRepository.new()
	ai.schema = _schema
	ai.bus_url = options.bus
	ai.database_path = options.database
	ai.started.connect(ai.create_global_object.bind(global_class, id))
	add_child(ai)
	return ai.start()
