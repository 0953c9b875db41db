extends Node
## Hosts from the command line, starts the game when all players are ready, and returns to the
## lobby when the last has gone.

const USAGE := (
	"--server [--port N] [--websocket-port N] [--max-players N] "
	+ "[--name TEXT] [--password TEXT] [--bind ADDRESS]"
)
## The session's property for each option.
const OPTIONS: Dictionary[String, StringName] = {
	"--port": &"default_port",
	"--websocket-port": &"websocket_port",
	"--max-players": &"max_players",
	"--name": &"room_name",
	"--password": &"password",
	"--bind": &"bind_address",
}

var _session: TandemSession


static func is_requested() -> bool:
	return "--server" in OS.get_cmdline_user_args()


func _init(session: TandemSession) -> void:
	_session = session


func _ready() -> void:
	_session.player_joined.connect(_review.unbind(2))
	_session.player_changed.connect(_review.unbind(1))
	_session.player_left.connect(_review.unbind(1))
	_session.join_code_changed.connect(_announce.bind("Its join code is %s."))
	_session.relay_failed.connect(_announce.bind("It has no join code. %s"))
	_session.port_opened.connect(_announce.bind("Its public address is %s."))
	_session.port_failed.connect(_announce.bind("It has no public address. %s"))
	if _session.is_local():
		# The rest of the scene may have yet to set properties and connect signals.
		_host.call_deferred()


func _host() -> void:
	var limit := _session.max_players
	var is_games_own: bool = limit != ProjectSettings.property_get_revert("tandem/max_players")
	var problem := _apply_options(OS.get_cmdline_user_args())
	if is_games_own and _session.max_players > limit:
		problem = "--max-players can be at most %d, which this game is built for." % limit
	_session.dedicated = true
	if problem.is_empty() and _session.host() != OK:
		problem = _session.get_last_error()
	if problem:
		printerr("The server cannot start. ", problem)
		get_tree().quit(1)
	else:
		print("The room is open on port %d." % _session.default_port)


func _announce(news: String, sentence: String) -> void:
	if news:
		print(sentence % news)


## Returns what is wrong, if anything. Options that it does not know are the game's.
func _apply_options(arguments: PackedStringArray) -> String:
	for index in arguments.size():
		var parts := arguments[index].split("=", true, 1)
		if parts[0] not in OPTIONS:
			continue
		parts.append_array(arguments.slice(index + 1, index + 2))
		var property := OPTIONS[parts[0]]
		var is_number := _session.get(property) is int
		if (
			parts.size() < 2
			or (is_number and not (parts[1].is_valid_int() and parts[1].length() < 9))
		):
			return (
				"%s needs a %s. Usage: %s" % [parts[0], "number" if is_number else "value", USAGE]
			)
		_session.set(property, type_convert(parts[1], TYPE_INT if is_number else TYPE_STRING))
	return ""


func _review() -> void:
	if not _session.is_server():
		return
	var players := _session.get_players()
	var is_ready := func(player: Dictionary) -> bool: return player.ready or not player.connected
	if _session.is_game_started():
		if players.is_empty():
			_session.return_to_lobby()
	elif _session.get_client_count() > 0 and players.all(is_ready):
		_session.start_game()
