extends Node

signal hosted

var port := 7777


func host() -> void:
	var peer := ENetMultiplayerPeer.new()
	if peer.create_server(port) == OK:
		multiplayer.multiplayer_peer = peer
		hosted.emit()


func join(address: String) -> void:
	var peer := ENetMultiplayerPeer.new()
	if peer.create_client(address, port) == OK:
		multiplayer.multiplayer_peer = peer
