extends Node3D

var hits: Array[Node] = []

@onready var world := TandemMultiplayer.of(self).world


func _tandem_tick(input: TandemInput, _delta: float) -> void:
	if input.fire and multiplayer.is_server():
		var shooter := world.get_owner_peer(self)
		var hit := world.raycast_past(global_position, -global_basis.z, 100.0, shooter, [self])
		if hit:
			hits.append(hit.collider)
