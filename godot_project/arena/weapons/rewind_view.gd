class_name RewindView
extends Effects
## Shows a shooter where the server put the hitboxes to judge each of its shots.

const COLOUR := Color(0.2, 1.0, 0.5, 0.45)
const SECONDS := 2.0

## Server only: the peers that asked for it.
var _watchers: Dictionary[int, bool] = {}

@onready var world := TandemMultiplayer.of(self).world


func _ready() -> void:
	multiplayer.peer_disconnected.connect(func(peer: int) -> void: _watchers.erase(peer))


@rpc("any_peer", "call_local", "reliable")
func watch(enabled: bool) -> void:
	_watchers[multiplayer.get_remote_sender_id()] = enabled


## Server only, in the tick of the shot.
func report_shot(shooter: Player) -> void:
	var peer := world.get_owner_peer(shooter)
	if not _watchers.get(peer, false):
		return
	var shapes := []
	for hitbox: Dictionary in world.get_rewound_hitboxes(peer):
		if hitbox.collider != shooter and hitbox.collider.health > 0:
			shapes.append([hitbox.transform, hitbox.radius, hitbox.height])
	_draw_shapes.rpc_id(peer, shapes)


@rpc("authority", "call_local", "reliable")
func _draw_shapes(shapes: Array) -> void:
	for shape: Array in shapes:
		var capsule := CapsuleMesh.new()
		capsule.radius = shape[1]
		capsule.height = maxf(shape[2], shape[1] * 2)
		fade(capsule, shape[0], COLOUR, SECONDS)
