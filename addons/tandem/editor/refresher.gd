@tool
extends Timer
## Keeps the warnings and gizmos of Tandem's nodes up to date.
##
## They depend on other nodes and on scripts, and the editor asks again only when it is told to.

var _plugin: EditorPlugin


func _init(plugin: EditorPlugin) -> void:
	_plugin = plugin
	one_shot = true
	wait_time = 0.25
	timeout.connect(_refresh_scene)
	plugin.scene_changed.connect(_on_change.unbind(1))
	plugin.resource_saved.connect(_on_change.unbind(1))
	plugin.get_undo_redo().history_changed.connect(_on_change)
	plugin.get_undo_redo().version_changed.connect(_on_change)
	EditorInterface.get_resource_filesystem().filesystem_changed.connect(_on_change)


## What is selected follows a drag at once. The rest waits, since a scene may be large.
func _on_change() -> void:
	_refresh(EditorInterface.get_selection().get_selected_nodes())
	if is_inside_tree() and is_stopped():
		start()


func _refresh_scene() -> void:
	var scene := EditorInterface.get_edited_scene_root()
	if scene:
		_refresh([scene])
		_refresh(scene.find_children("*"))


func _refresh(nodes: Array[Node]) -> void:
	for node in nodes:
		if node.get_class().begins_with("Tandem"):
			node.update_configuration_warnings()
			if node is Node3D:
				(node as Node3D).update_gizmos()
	_plugin.update_overlays()
