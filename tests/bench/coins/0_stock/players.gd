extends Node2D

@export var scene: PackedScene


func _on_network_hosted() -> void:
	multiplayer.peer_connected.connect(_add_player)
	multiplayer.peer_disconnected.connect(_remove_player)
	_add_player(1)


func _add_player(peer: int) -> void:
	var player := scene.instantiate()
	player.name = str(peer)
	add_child(player)


func _remove_player(peer: int) -> void:
	get_node(str(peer)).queue_free()
