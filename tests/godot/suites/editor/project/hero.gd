extends CharacterBody3D

@export_range(0, 200) var health := 100.0

var diary := ""
var bag := {mana = 3}
var friend: Node


func _tandem_tick(_input: Pad, delta: float) -> void:
	position.x += delta
	if multiplayer.is_server():
		diary = str(randi()).repeat(8)


@rpc("any_peer")
func wave() -> void:
	pass
