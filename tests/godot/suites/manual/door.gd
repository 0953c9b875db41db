extends Node3D
## The door of docs/rpc.md.

var is_open := false

@onready var world := TandemMultiplayer.of(self).world

@rpc("any_peer", "call_local", "reliable")
func open() -> void:
	if multiplayer.get_remote_sender_id() == world.get_owner_peer(self):
		is_open = true
