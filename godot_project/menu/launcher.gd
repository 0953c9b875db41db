extends Node
## Shows a TandemLobby for one of the demos, and that demo while the room's game is on.
##
## Arguments after `--`: a game's name in lower case, `--play` to skip the lobby, `--join ADDRESS`,
## `--relay URL` for join codes, or the lobby's `--server` and its options.

const GAMES: Dictionary[String, String] = {
	"Arena": "res://arena/arena.tscn",
	"Crates": "res://crates/crates.tscn",
	"Yard": "res://yard/yard.tscn",
}

var _game: Node

@onready var session := TandemMultiplayer.of(self).session
@onready var _most_players := session.max_players
@onready var _lobby: TandemLobby = %Lobby
@onready var _picker: OptionButton = %Game


func _enter_tree() -> void:
	var own := TandemMultiplayer.of(self).session
	own.player_name = "Player %d" % randi_range(10, 99)
	own.game_id = "Arena"
	for title: String in GAMES:
		if title.to_lower() in OS.get_cmdline_user_args():
			own.game_id = title
	own.relay_url = option(OS.get_cmdline_user_args(), "--relay", own.relay_url)
	($Menu/Lobby as TandemLobby).search_for_rooms = "--play" not in OS.get_cmdline_user_args()


func _ready() -> void:
	session.joined.connect(_picker.hide.unbind(1))
	session.left.connect(_picker.show.unbind(2))
	session.game_started.connect(_start)
	session.returned_to_lobby.connect(_stop)
	session.left.connect(_stop.unbind(2))
	for title: String in GAMES:
		_picker.add_item(title)
	_picker.select(GAMES.keys().find(session.game_id))
	_picker.item_selected.connect(_pick)
	_fit_room()
	if "--play" in OS.get_cmdline_user_args():
		play.call_deferred()
	var address := option(OS.get_cmdline_user_args(), "--join", "")
	if address:
		session.join.call_deferred(address)


## What follows [param key] and a space or an equals sign.
static func option(arguments: PackedStringArray, key: String, fallback: String) -> String:
	for index in arguments.size():
		if arguments[index].begins_with(key + "="):
			return arguments[index].trim_prefix(key + "=")
		if arguments[index] == key and index + 1 < arguments.size():
			return arguments[index + 1]
	return fallback


## Hosts and starts at once, or joins the host that is already running on this machine.
func play() -> void:
	var probe := PacketPeerUDP.new()
	var is_taken := probe.bind(session.default_port) != OK
	probe.close()
	if is_taken:
		session.join("localhost")
	elif session.host() == OK:
		session.start_game()


func _pick(index: int) -> void:
	session.game_id = _picker.get_item_text(index)
	_fit_room()
	if session.is_searching():
		session.end_search()
		session.begin_search()


func _fit_room() -> void:
	_lobby.title = session.game_id
	var places := Yard.PLACES if session.game_id == "Yard" else _most_players
	session.max_players = mini(places, _most_players)


func _start() -> void:
	%Menu.hide()
	_game = (load(GAMES[session.game_id]) as PackedScene).instantiate()
	add_child(_game)


func _stop() -> void:
	if _game:
		remove_child(_game)
		_game.queue_free()
		_game = null
	Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	%Menu.show()
