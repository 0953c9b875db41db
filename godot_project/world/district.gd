class_name WorldDistrict
extends TandemGridObject
## The ground that the avatars walk on.


func _init() -> void:
	cell_size = WorldRules.CELL_SIZE
	grid_size = WorldRules.GRID_SIZE
	is_2d = true
