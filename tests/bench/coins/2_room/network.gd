extends Node

signal hosted

var port := 7777


func host() -> void:
	if multiplayer.session.host(port) == OK:
		hosted.emit()


func join(address: String) -> void:
	multiplayer.session.join("%s:%d" % [address, port])
