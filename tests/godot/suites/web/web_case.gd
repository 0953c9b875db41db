extends NetworkTestCase
## A dedicated server with a WebSocket port, and games in Chromium.

const Browser := preload("browser.gd")
const Match := preload("../demos/arena_match.gd")
const BOT := "res://suites/web/talking_bot.gd"
const BROADCASTS := true
const NEEDS := "chromium"
const TIMEOUT := 600.0
## How long a browser may take to start a game, in seconds.
const STARTING := 240.0

var websocket_port := free_port()

@onready var session := TandemMultiplayer.of(self).session


func open_room(properties := {}):
	Engine.max_fps = 60
	for key in properties.merged({dedicated = true, websocket_port = websocket_port}):
		after(session.set.bind(key, session.get(key)))
	session.dedicated = true
	session.websocket_port = websocket_port
	for key in properties:
		session.set(key, properties[key])
	host_session(self)


func url() -> String:
	return "ws://%s:%d" % [LOOPBACK, websocket_port]


## As [method launch], with a browser in place of Godot.
func launch_in_browser(script: String, arguments, options := []) -> GodotProcess:
	var instead := 'shift; exec "$TANDEM_WEB_GODOT" %s "$@"' % " ".join(options)
	return launch(script, arguments, true, {}, ["sh", "-c", instead, "sh"])


## Gives the match the clients Browser and Native, in that order, both 100 ms away.
func add_bots(game: Match):
	var order := {round_trip_ms = 100, loss_percent = 0}
	game.clients.Browser = launch_in_browser(BOT, order.merged({name = "Browser", address = url()}))
	await game.clients.Browser.receive("ready", STARTING)
	var address := "%s:%d" % [LOOPBACK, port]
	game.clients.Native = launch(BOT, order.merged({name = "Native", address = address}))
	await game.clients.Native.receive("ready")
