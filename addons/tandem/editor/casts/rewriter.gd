@tool
extends RefCounted
## Rewrites casts both on disk and in the editor, which would otherwise save the old text again.

var _plugin: EditorPlugin


func _init(plugin: EditorPlugin) -> void:
	_plugin = plugin


func rewrite(paths: PackedStringArray) -> void:
	var open_scenes := EditorInterface.get_open_scenes()
	if Array(paths).any(open_scenes.has):
		EditorInterface.save_all_scenes()
	for path in paths:
		var loaded := ResourceLoader.get_cached_ref(path)
		if loaded is Script and loaded in EditorInterface.get_script_editor().get_open_scripts():
			_rewrite_open_script(loaded)
		elif _plugin.call(&"rewrite_casts_in_file", path):
			EditorInterface.get_resource_filesystem().update_file(path)
			if loaded is Script:
				(loaded as Script).source_code = FileAccess.get_file_as_string(path)
				(loaded as Script).reload(true)
			elif loaded:
				ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_REPLACE)
			if path in open_scenes:
				EditorInterface.reload_scene_from_path(path)


## It keeps what was typed and not saved, and the change is one step of that script's undo.
func _rewrite_open_script(script: Script) -> void:
	var scripts := EditorInterface.get_script_editor()
	EditorInterface.edit_resource(script)
	var text := script.source_code
	var code: CodeEdit
	if scripts.get_current_script() == script:
		code = scripts.get_current_editor().get_base_editor()
		text = code.text
	script.source_code = _plugin.call(&"rewrite_casts_in_text", script.resource_path, text)
	if code:
		var lines := script.source_code.split("\n")
		code.begin_complex_operation()
		for index in lines.size():
			if code.get_line(index) != lines[index]:
				code.set_line(index, lines[index])
		code.end_complex_operation()
	if ResourceSaver.save(script) == OK:
		script.reload(true)
		if code:
			code.tag_saved_version()
			# This makes it note the file's new time. It would later warn of a change from outside.
			scripts.notification(Node.NOTIFICATION_APPLICATION_FOCUS_IN)
