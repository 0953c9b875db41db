@tool
extends RefCounted
## The editor's own icons, colours and scale.

const ICONS := "res://addons/tandem/icons/"


static func icon(name: StringName) -> Texture2D:
	return EditorInterface.get_editor_theme().get_icon(name, &"EditorIcons")


static func type_icon(type: Variant.Type) -> Texture2D:
	return icon("Variant" if type == TYPE_NIL else type_string(type))


static func node_icon(node: Node) -> Texture2D:
	var type := node.get_class()
	var own := ICONS + type.trim_prefix("Tandem").to_snake_case() + ".svg"
	if type.begins_with("Tandem") and ResourceLoader.exists(own):
		return load(own)
	while not EditorInterface.get_editor_theme().has_icon(type, &"EditorIcons"):
		type = ClassDB.get_parent_class(type)
	return icon(type)


static func color(name: StringName) -> Color:
	return EditorInterface.get_editor_theme().get_color(name, &"Editor")


static func scaled(pixels: float) -> int:
	return roundi(pixels * EditorInterface.get_editor_scale())


static func flat_button(icon_name: StringName, tooltip: String) -> Button:
	var button := Button.new()
	button.theme_type_variation = &"FlatButton"
	button.icon = icon(icon_name)
	button.tooltip_text = tooltip
	button.accessibility_name = tooltip
	return button


static func search_field(placeholder: String) -> LineEdit:
	var field := LineEdit.new()
	field.placeholder_text = placeholder
	field.right_icon = icon(&"Search")
	field.clear_button_enabled = true
	return field
