@tool
extends HBoxContainer
## The toolbar's button that runs a host and clients, and its options.
##
## The options are one developer's, so they are kept with the editor's state and not in the project.

const LinkFields := preload("../link_fields.gd")
const Playtest := preload("playtest.gd")
const Style := preload("../style.gd")

const ICON := Style.ICONS + "playtest.svg"
const DEFAULTS := {
	"clients": 2,
	"link": [100.0, 10.0, 1.0],
	"connect": true,
	"start_game": true,
	"dedicated": false,
	"current_scene": false,
	"tile": true,
}
## The caption and the explanation of each option that is on or off.
const SWITCHES: Dictionary[String, Array] = {
	"connect": ["Host and join", "Turn it off to connect through the game's own menu."],
	"start_game": ["Start the game", "Calls start_game() once all clients have joined."],
	"dedicated": ["Dedicated host", "The host has no player of its own."],
	"current_scene": ["Run the current scene", "If off, the main scene runs."],
	"tile": ["Tile the windows", "Shares the screen between the games."],
}

var _run := Style.flat_button(&"Play", "")
var _popup := PopupPanel.new()
var _clients := SpinBox.new()
var _link: LinkFields
var _switches: Dictionary[String, CheckBox] = {}


func _init(playtest: Playtest) -> void:
	name = "TandemPlaytest"
	add_theme_constant_override(&"separation", 0)
	var more := Style.flat_button(&"GuiDropdown", "Options for running a host and clients")
	_run.accessibility_name = "Run a host and clients"
	_run.pressed.connect(func() -> void: playtest.run(_options()))
	more.pressed.connect(_show_options)
	for button: Button in [_run, more]:
		button.focus_mode = FOCUS_ACCESSIBILITY
		add_child(button)
	add_child(_popup)
	_build_options()
	_load()
	theme_changed.connect(_draw_icon)


## The toolbar takes a new control at its far end.
func move_beside_run_bar() -> void:
	for sibling in get_parent().get_children():
		if sibling.get_class() == "EditorRunBar":
			get_parent().move_child(self, sibling.get_index())


## From its source, since a new project has yet to import it.
func _draw_icon() -> void:
	var source := FileAccess.get_file_as_string(ICON)
	if source:
		var colors := {Color("e0e0e0"): Color(Style.color(&"font_color"), 1.0)}
		var size_factor := EditorInterface.get_editor_scale()
		_run.icon = DPITexture.create_from_string(source, size_factor, 1.0, colors)


func _build_options() -> void:
	var column := VBoxContainer.new()
	var grid := GridContainer.new()
	var caption := Label.new()
	caption.text = "Clients"
	caption.size_flags_horizontal = SIZE_EXPAND_FILL
	_clients.name = "Clients"
	_clients.accessibility_name = caption.text
	_clients.min_value = 1
	_clients.max_value = Playtest.MOST_CLIENTS
	_clients.value_changed.connect(_save.unbind(1))
	grid.columns = 2
	grid.add_child(caption)
	grid.add_child(_clients)
	_link = LinkFields.new(grid)
	_link.changed.connect(_save)
	column.add_child(grid)
	for key in SWITCHES:
		var switch := CheckBox.new()
		switch.text = SWITCHES[key][0]
		switch.tooltip_text = SWITCHES[key][1]
		switch.toggled.connect(_save.unbind(1))
		_switches[key] = switch
		column.add_child(switch)
	var margins := MarginContainer.new()
	for side: String in ["left", "top", "right", "bottom"]:
		margins.add_theme_constant_override("margin_" + side, Style.scaled(6))
	margins.add_child(column)
	_popup.add_child(margins)


func _show_options() -> void:
	_popup.popup(Rect2(get_screen_position() + Vector2(0, size.y), Vector2.ZERO))


func _options() -> Dictionary:
	var options := {"clients": int(_clients.value), "link": _link.values}
	for key in _switches:
		options[key] = _switches[key].button_pressed
	return options


func _load() -> void:
	var options := DEFAULTS.merged(
		EditorInterface.get_editor_settings().get_project_metadata("tandem", "playtest", {}), true
	)
	_clients.set_value_no_signal(options.clients)
	_link.values = options.link
	for key in _switches:
		_switches[key].set_pressed_no_signal(options[key])
	_describe()


func _save() -> void:
	EditorInterface.get_editor_settings().set_project_metadata("tandem", "playtest", _options())
	_describe()


func _describe() -> void:
	var clients := "a client" if _clients.value == 1 else "%d clients" % _clients.value
	_run.tooltip_text = "Run a host and %s, with %d ms of latency." % [clients, _link.values[0]]
	for key: String in ["start_game", "dedicated"]:
		_switches[key].disabled = not _switches["connect"].button_pressed
