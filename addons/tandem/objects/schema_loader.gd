@tool
@icon("../icons/schema_loader.svg")
class_name TandemSchemaLoader
extends ResourceFormatLoader
## Loads a [code].dc[/code] file as a [TandemSchema]. Godot finds this class by itself.
##
## It is a script because the engine asks every loader about every file, from any thread.


func _get_recognized_extensions() -> PackedStringArray:
	return ["dc"]


func _handles_type(type: StringName) -> bool:
	return type in [&"TandemSchema", &"Resource"]


func _get_resource_type(path: String) -> String:
	return "TandemSchema" if path.get_extension().to_lower() == "dc" else ""


func _load(path: String, _original_path: String, _threads: bool, _cache_mode: int) -> Variant:
	# Godot compiles this script at every start, also where the library and its classes are missing.
	if not ClassDB.class_exists(&"TandemSchema"):
		push_error("%s: a schema needs Tandem's library, which this platform lacks." % path)
		return ERR_UNAVAILABLE
	var schema: Resource = ClassDB.instantiate(&"TandemSchema")
	var error: Error = schema.parse_file(path)
	if error != OK:
		push_error(schema.get_error())
		return error
	return schema
