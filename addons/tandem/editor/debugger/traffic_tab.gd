@tool
extends VBoxContainer
## The debugger's tab for one running game. The game measures only while this is in sight.

## A message for the game's probe.
signal requested(message: String, arguments: Array)

const Graphs := preload("../../stats/graphs.gd")
const LinkFields := preload("../link_fields.gd")
const RateTable := preload("rate_table.gd")
const Style := preload("../style.gd")

var link: LinkFields

var _is_running := false
var _chosen_branch := ""
var _pause := Style.flat_button(&"Pause", "Hold the figures, and stop measuring")
var _status := Label.new()
var _branches := OptionButton.new()
var _filter := Style.search_field("Filter")
var _graphs := Graphs.new(EditorInterface.get_editor_scale())
var _objects := RateTable.new("Object")
var _properties := RateTable.new("Property")


func _init() -> void:
	name = "Tandem"
	auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	var bar := HBoxContainer.new()
	_pause.toggle_mode = true
	_status.text = "Run the game to see its traffic."
	_status.size_flags_horizontal = SIZE_EXPAND_FILL
	_status.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	_branches.hide()
	_branches.tooltip_text = "The branch of the tree whose multiplayer is shown"
	_filter.custom_minimum_size.x = Style.scaled(120)
	for part: Control in [_pause, _status, _branches, _filter]:
		bar.add_child(part)
	link = LinkFields.new(bar)

	var backdrop := PanelContainer.new()
	var dark := StyleBoxFlat.new()
	dark.bg_color = Color(0.1, 0.1, 0.12)
	dark.set_content_margin_all(Style.scaled(4))
	dark.set_corner_radius_all(Style.scaled(3))
	backdrop.add_theme_stylebox_override(&"panel", dark)
	backdrop.add_child(_graphs)
	var body := HBoxContainer.new()
	body.size_flags_vertical = SIZE_EXPAND_FILL
	_objects.size_flags_stretch_ratio = 1.3
	for part: Control in [backdrop, _objects, _properties]:
		body.add_child(part)
	add_child(bar)
	add_child(body)

	visibility_changed.connect(_ask)
	_pause.toggled.connect(_ask.unbind(1))
	_branches.item_selected.connect(_on_branch_selected)
	_filter.text_changed.connect(_ask.unbind(1))
	link.changed.connect(func() -> void: requested.emit("simulate", link.values))


func begin() -> void:
	_is_running = true
	_status.text = "Waiting for the game."
	_branches.clear()
	_graphs.clear()
	_objects.show_rows([], 0.0)
	_properties.show_rows([], 0.0)
	link.values = [0.0, 0.0, 0.0]
	_ask()


## The last figures stay.
func end() -> void:
	_is_running = false
	_status.text = "The game has stopped."


## See [code]_send_sample[/code] in the probe for what [param sample] holds.
func show_sample(sample: Dictionary) -> void:
	_status.text = sample.status
	if sample.last_mismatch:
		_status.text += ". Last mismatch: %s" % sample.last_mismatch
	_graphs.push(sample.stats, sample.corrections)
	_objects.show_rows(sample.objects, sample.total)
	_properties.show_rows(sample.properties, sample.total)
	var branches: PackedStringArray = sample.branches
	_branches.visible = branches.size() > 1
	_branches.item_count = branches.size()
	for index in branches.size():
		_branches.set_item_text(index, branches[index])
	_branches.select(branches.find(sample.branch))


func _on_branch_selected(index: int) -> void:
	_chosen_branch = _branches.get_item_text(index)
	_ask()


func _ask() -> void:
	if not _is_running:
		return
	if is_visible_in_tree() and not _pause.button_pressed:
		requested.emit("watch", [_chosen_branch, _filter.text.strip_edges()])
	else:
		requested.emit("rest", [])
