extends Node
## Hosts or joins one of the demos, and returns to the menu when the session ends.
##
## Arguments after `--`: a game's name in lower case, and `--play` to skip the menu.

const GAMES: Dictionary[String, String] = {
	"Arena": "res://arena/arena.tscn",
	"Crates": "res://crates/crates.tscn",
}

var _game: Node

@onready var session := TandemMultiplayer.of(self).session


func _ready() -> void:
	session.rejected.connect(_show_menu)
	session.left.connect(_show_menu)
	var arguments := OS.get_cmdline_user_args()
	for title: String in GAMES:
		%Game.add_item(title)
		if title.to_lower() in arguments:
			%Game.select(%Game.item_count - 1)
	%PlayerName.text = "Player %d" % randi_range(10, 99)
	if "--play" in arguments:
		host_or_join.call_deferred()


## Hosts, unless the port is taken: then the host is on this machine already.
func host_or_join() -> void:
	var probe := PacketPeerUDP.new()
	var is_free := probe.bind(session.default_port) == OK
	probe.close()
	if is_free:
		host()
	else:
		join()


func host() -> void:
	_introduce()
	_start(session.host(), "Cannot host on port %d" % session.default_port)


func join() -> void:
	_introduce()
	_start(session.join(%Address.text), "Cannot join that address")


func _introduce() -> void:
	session.player_name = %PlayerName.text
	session.game_id = %Game.text


func _start(error: Error, problem: String) -> void:
	if error != OK:
		%Status.text = "%s: %s." % [problem, error_string(error)]
		return
	%Menu.hide()
	_game = (load(GAMES[%Game.text]) as PackedScene).instantiate()
	add_child(_game)


func _show_menu(_reason: int, detail: String) -> void:
	if _game:
		remove_child(_game)
		_game.queue_free()
		_game = null
	Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	%Status.text = detail
	%Menu.show()
