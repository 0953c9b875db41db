extends Node
## Hosts behind a password, lets a stranger knock, and says what became of it.

var _stranger := ENetMultiplayerPeer.new()


func _ready() -> void:
	var server := ENetMultiplayerPeer.new()
	server.set_bind_ip("127.0.0.1")
	server.create_server(0)
	var api := multiplayer as SceneMultiplayer
	if api:
		api.auth_callback = func(_peer: int, _password: PackedByteArray) -> void: pass
		api.auth_timeout = 0.2
		api.peer_authentication_failed.connect(_end.bind("refused").unbind(1))
	multiplayer.peer_connected.connect(_end.bind("admitted").unbind(1))
	multiplayer.multiplayer_peer = server

	_stranger.create_client("127.0.0.1", server.host.get_local_port())


func _process(_delta: float) -> void:
	if _stranger.get_connection_status() != MultiplayerPeer.CONNECTION_DISCONNECTED:
		_stranger.poll()


func _end(fate: String) -> void:
	print("%s %s the stranger" % [multiplayer.get_class(), fate])
	get_tree().quit()
