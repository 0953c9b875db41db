@tool
extends EditorProperty
## Edits a list of names: a row for each, and a button that opens the picker.
##
## Every change goes through [method EditorProperty.emit_changed], which makes it a step of undo.

const Catalogue := preload("catalogue.gd")
const Picker := preload("picker.gd")
const Style := preload("../style.gd")

var catalogue: Catalogue

var _pick := Button.new()
var _rows := VBoxContainer.new()
var _shown := PackedStringArray()


func _init() -> void:
	_pick.text = "Pick…"
	_pick.icon = Style.icon(&"ListSelect")
	_pick.clip_text = true
	_pick.theme_type_variation = &"EditorInspectorButton"
	_pick.pressed.connect(_open_picker)
	add_child(_pick)
	add_focusable(_pick)
	_rows.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	_rows.add_theme_constant_override(&"separation", 0)
	add_child(_rows)


func _update_property() -> void:
	var names := _names()
	_rows.visible = not names.is_empty()
	set_bottom_editor(_rows if _rows.visible else null)
	if names == _shown:
		return
	_shown = names
	for row in _rows.get_children():
		_rows.remove_child(row)
		row.queue_free()
	for listed in names:
		_rows.add_child(_make_row(listed))


func _set_read_only(is_locked: bool) -> void:
	propagate_call(&"set_disabled", [is_locked])


func _value() -> Variant:
	return get_edited_object().get(get_edited_property())


func _names() -> PackedStringArray:
	return (_value() as PackedStringArray).duplicate()


## The property's value if it listed [param names].
func _value_for(names: PackedStringArray) -> Variant:
	return names


func _make_row(listed: String) -> Control:
	var entry := catalogue.find(listed)
	var icon := TextureRect.new()
	icon.texture = Picker.icon_of(entry) if entry else Style.icon(&"NodeWarning")
	icon.stretch_mode = TextureRect.STRETCH_KEEP_CENTERED
	icon.custom_minimum_size.x = Style.scaled(32)
	var text := Label.new()
	text.text = listed
	text.size_flags_horizontal = SIZE_EXPAND_FILL
	text.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	var remove := Style.flat_button(&"Remove", "Remove " + listed)
	remove.disabled = read_only
	remove.pressed.connect(_remove.bind(listed))
	var row := HBoxContainer.new()
	row.tooltip_text = listed if entry else "%s was not found." % listed
	for part: Control in [icon, text, remove]:
		row.add_child(part)
	return row


func _open_picker() -> void:
	var picker := Picker.new(catalogue, _names())
	picker.title = "Pick " + label
	picker.picked.connect(_commit)
	add_child(picker)
	picker.open()


func _remove(listed: String) -> void:
	var names := _names()
	names.erase(listed)
	_commit(names)


func _commit(names: PackedStringArray) -> void:
	if names != _names():
		emit_changed(get_edited_property(), _value_for(names))
