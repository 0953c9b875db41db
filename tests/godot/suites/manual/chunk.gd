extends Node  # TandemReplica: announced_properties = ["blocks"]

var blocks: Dictionary[Vector3i, int] = {}

@onready var replica: TandemReplica = $TandemReplica


func place_block(cell: Vector3i, kind: int) -> void:
	blocks[cell] = kind
	replica.announce_change("blocks")
