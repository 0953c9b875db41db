@tool
extends EditorPlugin
## Puts Tandem's tools into the editor. The library starts it, so there is no plugin to enable.
##
## It loads before the editor has scanned a new project. So no script in this folder names a global
## script class or preloads an imported file. None has a class name, so a game loads none of them.

const CastsPanel := preload("casts/panel.gd")
const Debugger := preload("debugger/debugger.gd")
const ExportFilter := preload("export_filter.gd")
const FirstImport := preload("first_import.gd")
const Gizmos2D := preload("gizmos/gizmos_2d.gd")
const Gizmos3D := preload("gizmos/gizmos_3d.gd")
const Pickers := preload("pickers/pickers.gd")
const Playtest := preload("playtest/playtest.gd")
const PlaytestBar := preload("playtest/bar.gd")
const Refresher := preload("refresher.gd")
const Schemas := preload("schemas.gd")
const SettingNotes := preload("setting_notes.gd")
const WebCheck := preload("web_check.gd")

var _first_import := FirstImport.new()
var _gizmos_2d := Gizmos2D.new()
var _removals: Array[Callable] = []


## [param descriptions] has the text of each project setting, by its name.
func start(descriptions: Dictionary) -> void:
	name = "Tandem"
	GDExtensionManager.extensions_reloaded.connect(_first_import.wait_for_help)
	if DisplayServer.get_name() == "headless":
		# When the import finds Tandem itself, that signal does not reach this plugin.
		_first_import.wait_for_help.call_deferred()
	var debugger := Debugger.new()
	_install(Pickers.new(), add_inspector_plugin, remove_inspector_plugin)
	_install(SettingNotes.new(descriptions), add_inspector_plugin, remove_inspector_plugin)
	_install(Gizmos3D.new(), add_node_3d_gizmo_plugin, remove_node_3d_gizmo_plugin)
	_install(ExportFilter.new(), add_export_plugin, remove_export_plugin)
	_install(WebCheck.new(), add_export_plugin, remove_export_plugin)
	_install(debugger, add_debugger_plugin, remove_debugger_plugin)
	set_force_draw_over_forwarding_enabled()
	add_child(Refresher.new(self))
	add_child(Schemas.new())

	var casts := CastsPanel.new(self)
	_install(casts, add_dock, remove_dock)
	_removals.append(casts.queue_free)
	casts.review()

	var playtest := Playtest.new(debugger)
	add_child(playtest)
	var bar := PlaytestBar.new(playtest)
	add_control_to_container(CONTAINER_TOOLBAR, bar)
	bar.move_beside_run_bar()
	_removals.append(bar.queue_free)


func _exit_tree() -> void:
	for removal in _removals:
		removal.call()
	_removals.clear()


func _get_plugin_name() -> String:
	return "Tandem"


func _handles(object: Object) -> bool:
	return object is TandemHitbox2D


func _edit(object: Object) -> void:
	_gizmos_2d.edit(object as TandemHitbox2D)
	update_overlays()


func _forward_canvas_force_draw_over_viewport(overlay: Control) -> void:
	_gizmos_2d.draw(overlay)


func _forward_canvas_gui_input(event: InputEvent) -> bool:
	var is_used := _gizmos_2d.take_input(event)
	if is_used:
		update_overlays()
	return is_used


func _install(tool: Object, add: Callable, remove: Callable) -> void:
	add.call(tool)
	_removals.append(remove.bind(tool))
