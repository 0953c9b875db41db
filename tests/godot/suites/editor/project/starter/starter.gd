@tool
extends EditorPlugin


func _ready() -> void:
	# The editor opens the main scene as the last step of its first start.
	while EditorInterface.get_edited_scene_root() == null:
		await get_tree().process_frame
	add_child(load("res://runner/main.gd").new())
