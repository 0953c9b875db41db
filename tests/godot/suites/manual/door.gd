extends Node3D
## The door of docs/rpc.md.

var is_open := false
var key_holder := 2

@rpc("any_peer", "call_local", "reliable")
func open() -> void:
	if multiplayer.get_remote_sender_id() == key_holder:
		is_open = true
