@tool
extends EditorInspectorPlugin
## Gives each list of names on Tandem's nodes a picker.

const Catalogue := preload("catalogue.gd")
const NameList := preload("name_list.gd")
const RangeList := preload("range_list.gd")


func _can_handle(object: Object) -> bool:
	return object is TandemReplica or object is TandemPredictor or object is TandemInput


func _parse_property(
	object: Object,
	_type: Variant.Type,
	name: String,
	_hint: PropertyHint,
	_hint_string: String,
	_usage: int,
	_wide: bool
) -> bool:
	var catalogue := Catalogue.of(object as Node, name)
	if catalogue:
		var list: NameList = RangeList.new() if name == "quantize" else NameList.new()
		list.catalogue = catalogue
		add_property_editor(name, list)
	return catalogue != null
