@icon("../icons/stats.svg")
class_name TandemStats
extends PanelContainer
## An overlay with graphs of ping, loss, traffic and corrections, and the objects and properties
## that take the most bytes.
##
## Add it under a [CanvasLayer]. It shows the [code]multiplayer[/code] of its own branch, takes no
## input, and measures nothing while it is hidden.

const Graphs := preload("graphs.gd")
const TrafficMeter := preload("traffic_meter.gd")
## Blank rows keep the overlay's height steady, but each costs two labels.
const _MOST_BLANK_ROWS := 20

## Seconds between two samples. A graph shows the last 60.
@export_range(0.05, 2.0, 0.05, "suffix:s") var interval := 0.25
## How many objects, and how many properties, are listed.
@export_range(0, 20) var rows := 3

var _graphs := Graphs.new()
var _table := GridContainer.new()
var _meter := TrafficMeter.new()
var _last_msec := 0
## The world that is counting its traffic for this overlay.
var _counting: TandemWorld


func _init() -> void:
	mouse_filter = MOUSE_FILTER_IGNORE
	process_mode = PROCESS_MODE_ALWAYS
	auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	var background := StyleBoxFlat.new()
	background.bg_color = Color(0.05, 0.07, 0.13, 0.72)
	background.set_corner_radius_all(6)
	background.set_content_margin_all(8)
	add_theme_stylebox_override(&"panel", background)
	var column := VBoxContainer.new()
	column.mouse_filter = MOUSE_FILTER_IGNORE
	add_child(column, false, INTERNAL_MODE_FRONT)
	_table.columns = 2
	_table.mouse_filter = MOUSE_FILTER_IGNORE
	_table.add_theme_constant_override(&"v_separation", 0)
	for part: Control in [_graphs, _table]:
		column.add_child(part)


func _ready() -> void:
	if not multiplayer is TandemMultiplayer:
		push_error("%s: TandemStats needs a TandemMultiplayer to serve its branch." % get_path())
		set_process(false)


func _process(_delta: float) -> void:
	var now := Time.get_ticks_msec()
	var seconds := (now - _last_msec) / 1000.0
	var api := multiplayer as TandemMultiplayer
	if api and is_visible_in_tree() and seconds >= maxf(interval, 0.001):
		_last_msec = now
		_counting = api.world
		_sample(api, seconds)
	elif not is_visible_in_tree():
		_stop_counting()


func _exit_tree() -> void:
	_stop_counting()


func _stop_counting() -> void:
	if _counting:
		_counting.stop_counting_traffic()
		_counting = null


func _sample(api: TandemMultiplayer, seconds: float) -> void:
	_meter.sample(api.world, seconds)
	_graphs.push(api.session.get_stats(), _meter.corrections)
	var of_objects := _largest(_meter.by_object)
	var cells := of_objects + _largest(_meter.by_property)
	if _meter.last_mismatch:
		cells.append_array(["Last mismatch", _meter.last_mismatch])
	_show_cells(cells, of_objects.size())


## Returns a name and a rate for each of [member rows], blank where there are too few.
func _largest(rates: Dictionary[String, float]) -> PackedStringArray:
	var names := rates.keys()
	names.sort_custom(func(a: String, b: String) -> bool: return rates[a] > rates[b])
	var cells := PackedStringArray()
	for key: String in names.slice(0, clampi(rows, 0, names.size())):
		cells.append_array([key, "%.0f B/s" % rates[key]])
	cells.resize(maxi(cells.size(), clampi(rows, 0, _MOST_BLANK_ROWS) * 2))
	return cells


func _show_cells(cells: PackedStringArray, object_cells: int) -> void:
	while _table.get_child_count() < cells.size():
		var label := Label.new()
		label.add_theme_font_size_override(&"font_size", Graphs.Graph.FONT_SIZE)
		if _table.get_child_count() % 2 == 0:
			label.size_flags_horizontal = SIZE_EXPAND_FILL
			label.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
		else:
			label.horizontal_alignment = HORIZONTAL_ALIGNMENT_RIGHT
		_table.add_child(label)
	for i in _table.get_child_count():
		var label: Label = _table.get_child(i)
		label.visible = i < cells.size()
		label.text = cells[i] if label.visible else ""
		label.modulate = Color.WHITE if i < object_cells else Color.LIGHT_SKY_BLUE
