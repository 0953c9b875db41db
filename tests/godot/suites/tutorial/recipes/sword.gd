extends Node3D

var blade := SphereShape3D.new()
var struck: Array[Node] = []

@onready var world := TandemMultiplayer.of(self).world


func _tandem_tick(input: TandemInput, _delta: float) -> void:
	if input.fire and multiplayer.is_server():
		var reach := global_transform.translated_local(Vector3.FORWARD)
		for hit in world.overlap_past(blade, reach, world.get_owner_peer(self), [self]):
			struck.append(hit.collider)
