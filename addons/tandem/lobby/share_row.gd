extends VBoxContainer
## What a host gives to friends, large and with a button that copies it; or why there is none.

const Palette := preload("palette.gd")

const COPIED_MSEC := 2000

var _value := ""
var _copied_at := -COPIED_MSEC

@onready var _label: Label = %Value
@onready var _note: Label = %Note
@onready var _copy_button: Button = %Copy


func _ready() -> void:
	_copy_button.pressed.connect(_copy)


## [param shown] is [param value] as it is easiest to read.
func show_value(caption: String, value: String, shown: String, scale_of_font: float) -> void:
	_present(caption, value)
	_label.text = shown
	var font_size := _note.get_theme_font_size(&"font_size") * scale_of_font
	_label.add_theme_font_size_override(&"font_size", roundi(font_size))
	_label.add_theme_color_override(&"font_color", Palette.player_name(self))


func show_wait(caption: String, sentence: String) -> void:
	_present(caption, "")
	_note.text = sentence
	_note.remove_theme_color_override(&"font_color")


func show_problem(caption: String, sentence: String) -> void:
	show_wait(caption, sentence)
	_note.add_theme_color_override(&"font_color", Palette.error(self))


func _present(caption: String, value: String) -> void:
	show()
	if value != _value:
		_copied_at = -COPIED_MSEC
	_value = value
	(%Caption as Label).text = caption
	(%Line as Control).visible = not value.is_empty()
	_note.visible = value.is_empty()
	_copy_button.visible = DisplayServer.has_feature(DisplayServer.FEATURE_CLIPBOARD)
	_label_button()


func _copy() -> void:
	DisplayServer.clipboard_set(_value)
	_copied_at = Time.get_ticks_msec()
	_label_button()


func _label_button() -> void:
	_copy_button.text = "Copied" if Time.get_ticks_msec() < _copied_at + COPIED_MSEC else "Copy"
