@tool
extends EditorInspectorPlugin
## Shows what each of Tandem's project settings does, under it in the dialog.
##
## The dialog's tooltips come from the engine's own reference, to which an addon cannot add.

const Style := preload("style.gd")

## By the setting's full name.
var descriptions: Dictionary

var _section := ""


func _init(texts := {}) -> void:
	descriptions = texts


func _can_handle(object: Object) -> bool:
	if object.get_class() != "SectionedInspectorFilter":
		return false
	_section = _section_shown_by(object)
	return not _section.is_empty()


func _parse_property(
	_object: Object,
	_type: Variant.Type,
	name: String,
	_hint: PropertyHint,
	_hint_string: String,
	_usage: int,
	_wide: bool
) -> bool:
	var text: String = descriptions.get(_section.path_join(name), "")
	if text:
		add_property_editor(name, _note(text), true)
	return false


## The dialog's stand-in object names settings without their section, and does not tell which that
## is. It is one of Tandem's if it has all the settings of that one.
func _section_shown_by(stand_in: Object) -> String:
	var is_complete: Dictionary[String, bool] = {}
	for setting: String in descriptions:
		var section := setting.get_base_dir()
		is_complete[section] = is_complete.get(section, true) and setting.get_file() in stand_in
	return is_complete.find_key(true) if true in is_complete.values() else ""


func _note(text: String) -> Control:
	var label := Label.new()
	label.text = text.replace("`", "")
	label.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	label.add_theme_color_override(&"font_color", Color(Style.color(&"font_color"), 0.55))
	label.add_theme_font_size_override(&"font_size", Style.scaled(12))
	var margins := StyleBoxEmpty.new()
	margins.content_margin_left = Style.scaled(16)
	margins.content_margin_bottom = Style.scaled(8)
	label.add_theme_stylebox_override(&"normal", margins)
	return label
