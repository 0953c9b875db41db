extends RefCounted
## One game's part in a playtest. Unlike its neighbours it runs in the game, for the probe.

## Room for a window's title bar.
const TITLE_HEIGHT := 32
const NOT_TANDEMS := (
	"Tandem cannot connect this game, which has Godot's own multiplayer API: it names"
	+ " SceneMultiplayer and uses nothing of Tandem's, or tandem/replace_default_api is off."
	+ ' Turn off "Host and join", and connect through its own menu.'
)

var _api: TandemMultiplayer
## 0 for the host.
var _number: int
var _options: Dictionary


func _init(tree: SceneTree, number: int, options: Dictionary) -> void:
	_api = tree.get_multiplayer() as TandemMultiplayer
	_number = number
	_options = options
	var role := "Client %d" % number if number else "Host"
	tree.root.title = "%s: %s" % [role, tree.root.title]
	if options.tile and not Engine.is_embedded_in_editor():
		_tile(tree.root)
	if _api == null:
		if options.connect:
			push_error(NOT_TANDEMS)
		return
	if _api.session.player_name == ProjectSettings.get_setting("tandem/player_name"):
		_api.session.player_name = role
	if number:
		# The games share user://, and a room takes two with one stored key for the same player.
		_api.session.player_key += str(number)
	elif options.connect:
		_host()


## A game that has connected by itself is left as it is.
func join(address: String, password: String) -> void:
	if _api and _api.session.is_local():
		_api.session.rejected.connect(_on_rejected, CONNECT_ONE_SHOT)
		_api.session.join(address, password)


func _host() -> void:
	var session := _api.session
	if session.is_local():
		session.transport = TandemSession.TRANSPORT_ENET
		session.dedicated = session.dedicated or _options.dedicated
		if session.host() != OK:
			return
	var peer := _api.multiplayer_peer as TandemPeer
	if peer == null or not session.is_server():
		push_error('The game has connected in its own way. Turn off "Host and join".')
		return
	if _options.start_game:
		session.player_joined.connect(_on_player_joined)
	var ip := (
		"127.0.0.1" if session.bind_address in ["*", "0.0.0.0", "::"] else session.bind_address
	)
	var address := ("[%s]:%d" if ":" in ip else "%s:%d") % [ip, peer.get_local_port()]
	EngineDebugger.send_message("tandem:hosting", [address, session.password])


func _on_player_joined(_peer: int, _player_name: String) -> void:
	if _api.session.get_client_count() >= _options.clients:
		_api.session.player_joined.disconnect(_on_player_joined)
		if not _api.session.is_game_started():
			_api.session.start_game(true)


func _on_rejected(_reason: int, detail: String) -> void:
	push_error("Client %d could not join the host: %s" % [_number, detail])


## Shrinks the window, in its own proportions, into its cell of a grid over the screen.
func _tile(window: Window) -> void:
	var screen := DisplayServer.screen_get_usable_rect(window.current_screen)
	if not screen.has_area():
		return
	var count := maxi(_options.clients, _number) + 1
	var columns := ceili(sqrt(count))
	var cell := Vector2(screen.size) / Vector2(columns, ceilf(float(count) / columns))
	var room := cell - Vector2(0, TITLE_HEIGHT)
	var corner := cell * Vector2(_number % columns, floorf(float(_number) / columns))
	window.mode = Window.MODE_WINDOWED
	window.size *= minf(1.0, minf(room.x / window.size.x, room.y / window.size.y))
	window.position = screen.position + Vector2i(corner) + Vector2i(0, TITLE_HEIGHT)
