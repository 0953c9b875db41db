extends AnimatableBody3D  # in the level on every peer, with no TandemReplica


func _ready() -> void:
	TandemMultiplayer.of(self).world.ticked.connect(_on_ticked)


func _on_ticked(tick: int) -> void:
	position.x = 3.0 * sin(float(tick) / Engine.physics_ticks_per_second)
