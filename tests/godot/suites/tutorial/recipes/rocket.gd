extends Node3D  # children: TandemReplica, TandemPredictor


func _tandem_tick(_input: Variant, delta: float) -> void:
	position -= basis.z * 20.0 * delta
