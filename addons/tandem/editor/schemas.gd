@tool
extends Node
## Keeps each [code].dc[/code] file of the project loaded.
##
## Loading one reports its mistakes, and the editor loads a changed file again only if it is in use.
## The editor also compiles scripts on a thread, where a script's preload can find a schema but not
## make one.

var _loaded: Dictionary[String, Resource] = {}
## When each file was last written, so that one with a mistake is not reported at every scan.
var _times: Dictionary[String, int] = {}


func _ready() -> void:
	EditorInterface.get_resource_filesystem().filesystem_changed.connect(_review)
	EditorInterface.get_resource_filesystem().sources_changed.connect(_review.unbind(1))


func _review() -> void:
	var paths := _find(EditorInterface.get_resource_filesystem().get_filesystem())
	var times: Dictionary[String, int] = {}
	for path in paths:
		times[path] = FileAccess.get_modified_time(path)
	if times == _times:
		return
	_times = times
	for path: String in _loaded.keys():
		if path not in paths:
			_loaded.erase(path)
	# A file may have failed because of another that it includes.
	for path in paths:
		if _loaded.get(path) == null:
			_loaded[path] = _load(path)


## A failed [method load] would bury the mistake under the engine's own errors.
func _load(path: String) -> Resource:
	var trial := TandemSchema.new()
	if trial.parse_file(path) != OK:
		push_error(trial.get_error())
		return null
	return load(path)


func _find(folder: EditorFileSystemDirectory) -> PackedStringArray:
	var paths := PackedStringArray()
	for index in folder.get_file_count():
		if folder.get_file_type(index) == &"TandemSchema":
			paths.append(folder.get_file_path(index))
	for index in folder.get_subdir_count():
		paths += _find(folder.get_subdir(index))
	return paths
