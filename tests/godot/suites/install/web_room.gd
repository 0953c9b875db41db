extends Node  # the autoload WebRoom

signal heard(peer: int, text: String)


func host(websocket_port: int) -> void:
	multiplayer.session.allow_stock_clients = true
	multiplayer.session.websocket_port = websocket_port
	multiplayer.session.host()


func join_as_stock_client(url: String) -> void:
	var peer := WebSocketMultiplayerPeer.new()
	if peer.create_client(url) == OK:
		multiplayer.multiplayer_peer = peer


@rpc("any_peer", "reliable")
func say(text: String) -> void:
	heard.emit(multiplayer.get_remote_sender_id(), text)
