extends Node2D
## Coins: a coin is a point, and a slime takes one away. Only the server keeps the score.

const FIELD := Rect2(0, 0, 1152, 648)
const COINS := 10

@export var coin_scene: PackedScene
@export var slime_scene: PackedScene
@export var slime_count := 20

## Points by peer id.
var scores := {}


func _ready() -> void:
	$Menu/Host.pressed.connect($Network.host)
	$Menu/Join.pressed.connect(func() -> void: $Network.join($Menu/Address.text))
	$Network.hosted.connect(_start)
	multiplayer.connected_to_server.connect($Menu.hide)


func _process(_delta: float) -> void:
	$Scores.text = "Scores: %s" % [scores.values()]


@rpc("authority", "call_local", "reliable")
func announce(text: String) -> void:
	$News.text = text


func _start() -> void:
	$Menu.hide()
	for i in COINS:
		_add_coin()
	for i in slime_count:
		_add(slime_scene).body_entered.connect(_score.bind(-1))


func _add(scene: PackedScene) -> Area2D:
	var thing: Area2D = scene.instantiate()
	thing.position = FIELD.size * Vector2(randf(), randf())
	$Things.add_child(thing, true)
	return thing


func _add_coin() -> void:
	var coin := _add(coin_scene)
	coin.body_entered.connect(_collect.bind(coin), CONNECT_ONE_SHOT)


func _collect(player: Node2D, coin: Area2D) -> void:
	_score(player, 1)
	announce.rpc("%s found a coin" % player.name)
	coin.queue_free()
	_add_coin.call_deferred()


func _score(player: Node2D, points: int) -> void:
	var peer := player.name.to_int()
	scores[peer] = scores.get(peer, 0) + points
