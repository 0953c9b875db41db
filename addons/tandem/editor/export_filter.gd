@tool
extends EditorExportPlugin
## Leaves the editor's tools and icons out of an exported game.

const FOLDERS: PackedStringArray = ["res://addons/tandem/editor/", "res://addons/tandem/icons/"]


## Export plugins run in the order of their names, and this must come before "GDScript", which adds
## a compiled copy of each script.
func _get_name() -> String:
	return "Addon Tandem"


func _export_file(path: String, _type: String, _features: PackedStringArray) -> void:
	for folder in FOLDERS:
		if path.begins_with(folder):
			skip()
