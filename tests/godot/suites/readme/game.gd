extends Node


func host() -> void:
	multiplayer.session.player_joined.connect(_on_player_joined)
	multiplayer.session.host()


func join(address: String) -> void:
	multiplayer.session.join(address)


func _on_player_joined(peer: int, _player_name: String) -> void:
	multiplayer.world.spawn(preload("player.tscn"), peer)
