extends TandemInput

@export var charge := false


func _gather() -> void:
	charge = not multiplayer.is_server()
