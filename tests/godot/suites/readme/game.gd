extends Node  # child: a TandemPlayerSpawner


func host() -> void:
	multiplayer.session.host()


func join(address: String) -> void:
	multiplayer.session.join(address)
