@tool
extends EditorDock
## Lists the lines that take Tandem's API for a [SceneMultiplayer], and rewrites them in one click.
##
## It is closed while there are none.

const Rewriter := preload("rewriter.gd")
const Style := preload("../style.gd")

const ACCEPTED := "tandem/accepted_cast_files"

var _plugin: EditorPlugin
var _casts: Array[Dictionary] = []
var _list := Tree.new()
var _rewrite := Button.new()
var _accept := Button.new()
## Saving all files reports a change for each, and one review serves them all.
var _delay := Timer.new()


func _init(plugin: EditorPlugin) -> void:
	_plugin = plugin
	title = "Tandem Casts"
	icon_name = &"StatusError"
	force_show_icon = true
	default_slot = DOCK_SLOT_BOTTOM
	available_layouts = DOCK_LAYOUT_HORIZONTAL | DOCK_LAYOUT_FLOATING
	transient = true
	global = false
	add_child(_build())
	_delay.one_shot = true
	_delay.wait_time = 0.25
	_delay.timeout.connect(review)
	plugin.add_child(_delay)
	EditorInterface.get_resource_filesystem().filesystem_changed.connect(_review_soon)
	ProjectSettings.settings_changed.connect(_review_soon)
	plugin.resource_saved.connect(_review_soon.unbind(1))
	plugin.scene_saved.connect(_review_soon.unbind(1))


func review() -> void:
	var was_empty := _casts.is_empty()
	_casts = _plugin.call(&"review_casts")
	_list.clear()
	_rewrite.disabled = true
	var root := _list.create_item()
	for cast in _casts:
		var item := root.create_child()
		item.set_text(0, "%s:%d" % [cast.path, cast.line])
		item.set_text(1, cast.code)
		if not cast.is_rewritable:
			item.set_text(2, "Change it by hand")
		elif cast.is_own:
			item.set_text(2, "Works, and is rewritten to match")
			item.set_tooltip_text(2, "An API that the project makes must fit the new type too.")
		else:
			_rewrite.disabled = false
	_accept.disabled = true
	if _casts.is_empty():
		close()
	elif was_empty:
		make_visible()


func _review_soon() -> void:
	if _delay.is_inside_tree():
		_delay.start()


func _build() -> Control:
	var explanation := Label.new()
	explanation.text = (
		"This project uses Tandem, so its multiplayer is not a SceneMultiplayer. The code behind"
		+ " these lines, such as authentication, is skipped or crashes, and exporting fails."
	)
	explanation.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	explanation.custom_minimum_size.x = Style.scaled(300)
	explanation.size_flags_horizontal = SIZE_EXPAND_FILL
	_rewrite.text = "Rewrite All"
	_rewrite.tooltip_text = "Writes TandemMultiplayer in each, and saves those files."
	_rewrite.pressed.connect(_rewrite_all)
	_accept.text = "Accept File"
	_accept.tooltip_text = "Leaves the selected file as it is, and adds it to %s." % ACCEPTED
	_accept.pressed.connect(_accept_selected)
	var bar := HBoxContainer.new()
	for control: Control in [explanation, _accept, _rewrite]:
		control.size_flags_vertical = SIZE_SHRINK_CENTER
		bar.add_child(control)

	_list.columns = 3
	_list.set_column_expand_ratio(1, 2)
	_list.hide_root = true
	_list.select_mode = Tree.SELECT_ROW
	_list.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	_list.size_flags_vertical = SIZE_EXPAND_FILL
	_list.custom_minimum_size.y = Style.scaled(100)
	_list.item_selected.connect(_accept.set_disabled.bind(false))
	_list.item_activated.connect(_open_selected)
	var column := VBoxContainer.new()
	column.add_child(bar)
	column.add_child(_list)
	return column


func _selected() -> Dictionary:
	return _casts[_list.get_selected().get_index()]


func _rewritable_paths() -> PackedStringArray:
	var paths := PackedStringArray()
	for cast in _casts:
		if cast.is_rewritable and cast.path not in paths:
			paths.append(cast.path)
	return paths


func _rewrite_all() -> void:
	Rewriter.new(_plugin).rewrite(_rewritable_paths())
	review()


func _accept_selected() -> void:
	var accepted := PackedStringArray(ProjectSettings.get_setting(ACCEPTED)).duplicate()
	accepted.append(_selected().path)
	ProjectSettings.set_setting(ACCEPTED, accepted)
	ProjectSettings.save()
	review()


func _open_selected() -> void:
	var cast := _selected()
	var resource := load(cast.path)
	if resource is Script:
		EditorInterface.set_main_screen_editor("Script")
		EditorInterface.edit_script(resource, cast.line)
	elif resource is PackedScene:
		EditorInterface.open_scene_from_path(cast.path)
	elif resource:
		EditorInterface.edit_resource(resource)
