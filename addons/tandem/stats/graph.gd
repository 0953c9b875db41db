@tool
extends Control
## One line of [TandemStats]: a caption, the latest value, and the recent ones as a graph.

const LENGTH := 60
const FONT_SIZE := 12

var values := PackedFloat32Array()
var font_size := FONT_SIZE

var _format: String
var _colour: Color
var _least_top: float


## The graph's top is never below [param least_top], so that noise does not look like trouble.
func _init(caption: String, format: String, colour: Color, least_top: float) -> void:
	name = caption
	_format = format
	_colour = colour
	_least_top = least_top
	custom_minimum_size = Vector2(220, 30)
	mouse_filter = MOUSE_FILTER_IGNORE


func push(value: float) -> void:
	values.append(value)
	if values.size() > LENGTH:
		values.remove_at(0)
	queue_redraw()


func _draw() -> void:
	draw_rect(Rect2(Vector2.ZERO, size), Color(1, 1, 1, 0.05))
	var top := _least_top
	for value in values:
		top = maxf(top, value)
	var step := size.x / LENGTH
	for i in values.size():
		var height := maxf(1.0, size.y * values[i] / top)
		var left := size.x - (values.size() - i) * step
		draw_rect(Rect2(left, size.y - height, step, height), Color(_colour, 0.4))
	var font := get_theme_default_font()
	var at := Vector2(4, font_size + 1)
	draw_string(font, at, name, HORIZONTAL_ALIGNMENT_LEFT, -1, font_size, _colour.lightened(0.5))
	var latest := _format % values[-1] if values else ""
	draw_string(font, at, latest, HORIZONTAL_ALIGNMENT_RIGHT, size.x - 8, font_size)
