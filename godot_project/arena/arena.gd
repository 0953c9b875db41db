class_name Arena
extends Node3D
## The match. A TandemPlayerSpawner gives each peer a player; this adds the bots and the respawns.

const PLAYER := preload("res://arena/player/player.tscn")
const BOT_NAMES: Array[String] = ["Ada", "Bolt", "Cog", "Dynamo", "Echo", "Flux"]
const RESPAWN_SECONDS := 2.0

@export_range(0, 6) var bots := 4

@onready var api := TandemMultiplayer.of(self)
@onready var effects: Effects = $Effects
@onready var rewind_view: RewindView = $RewindView


## Returns the match that [param node] is part of. One tree can hold a server's and a client's.
static func around(node: Node) -> Arena:
	for arena: Arena in node.get_tree().get_nodes_in_group(&"arenas"):
		if arena.multiplayer == node.multiplayer:
			return arena
	return null


func _enter_tree() -> void:
	add_to_group(&"arenas")


func _ready() -> void:
	if not api.session.is_authority():
		return
	for i in bots:
		var point: Marker3D = $SpawnPoints.get_child(-1 - i)
		api.world.spawn(
			PLAYER, 1, point.transform, $Players, {nickname = BOT_NAMES[i], is_bot = true}
		)


func get_players() -> Array[Player]:
	var players: Array[Player] = []
	players.assign($Players.get_children().filter(func(node: Node) -> bool: return node is Player))
	return players


## Server only. Brings [param player] back after a while, if it has not left by then.
func respawn_later(player: Player) -> void:
	var point: Marker3D = $SpawnPoints.get_children().pick_random()
	get_tree().create_timer(RESPAWN_SECONDS).timeout.connect(player.respawn.bind(point.position))
