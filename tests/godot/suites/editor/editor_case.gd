@tool
extends TestCase
## The base of a suite that uses the editor through its controls, as a user does.

const EDITOR := true
const TIMEOUT := 300.0
const PATIENCE := 120.0

var scene: Node:
	get:
		return EditorInterface.get_edited_scene_root()


## Opens a scene as it is on disk.
func open(path: String):
	if path in EditorInterface.get_open_scenes():
		EditorInterface.reload_scene_from_path(path)
	# The editor ignores the request while it is changing scenes.
	var is_open := func():
		EditorInterface.open_scene_from_path(path)
		return scene and scene.scene_file_path == path
	await until(is_open, PATIENCE)
	await frames(2)


func select(node: Node):
	EditorInterface.get_selection().clear()
	EditorInterface.get_selection().add_node(node)
	EditorInterface.edit_node(node)
	await until(func(): return EditorInterface.get_inspector().get_edited_object() == node)
	await frames(2)


func history() -> UndoRedo:
	var manager := EditorInterface.get_editor_undo_redo()
	return manager.get_history_undo_redo(manager.get_object_history_id(scene))


## Presses a key with Ctrl in the editor's window.
func press_with_ctrl(key: Key, shift := false):
	for pressed in [true, false]:
		var event := InputEventKey.new()
		event.keycode = key
		event.command_or_control_autoremap = true
		event.shift_pressed = shift
		event.pressed = pressed
		get_tree().root.push_input(event)
	await frames(2)


func undo():
	await press_with_ctrl(KEY_Z)


func redo():
	await press_with_ctrl(KEY_Z, true)


func all(type: String, under: Node = get_tree().root) -> Array:
	var found := under.find_children("*", type, true, false)
	return found.filter(func(node): return not node.is_queued_for_deletion())


## The first node of a class whose [param property] is [param value].
func one(type: String, property: String, value: Variant, under: Node = get_tree().root) -> Node:
	return all(type, under).filter(func(node): return node.get(property) == value).pop_front()


func items(tree: Tree) -> Array:
	var found := []
	var item := tree.get_root()
	while item:
		found.append(item)
		item = item.get_next_in_tree()
	return found


func item_named(tree: Tree, text: String) -> TreeItem:
	return items(tree).filter(func(item): return item.get_text(0) == text).pop_front()


func texts(tree: Tree) -> Array:
	return items(tree).map(func(item): return item.get_text(0))


## The inspector's editor for a property of the selected node.
func field(property: String, inspector: Node = EditorInterface.get_inspector()) -> EditorProperty:
	var is_it := func(editor): return editor.get_edited_property() == property
	return all("EditorProperty", inspector).filter(is_it).pop_front()


func write(path: String, text: String):
	FileAccess.open(path, FileAccess.WRITE).store_string(text)
