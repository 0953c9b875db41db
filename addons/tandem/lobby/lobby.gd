@icon("../icons/lobby.svg")
class_name TandemLobby
extends Control
## A ready room menu: create, find and join rooms, then players, ready, chat, kick and start.
##
## It drives the [TandemSession] of its branch, and starts from that session's properties. It uses
## the project's theme, and the colours [code]error_color[/code], [code]ready_color[/code] and
## [code]name_color[/code] of the theme type [code]TandemLobby[/code] if there are any.

const View := preload("view.gd")
const DedicatedServer := preload("dedicated_server.gd")
const Caretaker := preload("caretaker.gd")
const Reasons := preload("reasons.gd")
const VIEW := preload("view.tscn")

## Shown at the top. If empty, the project's name.
@export var title := "":
	set(value):
		title = value
		if _view:
			_view.set_title(title)
## The scene that everyone loads when the game starts. If empty, the lobby only hides itself;
## act on [signal TandemSession.game_started].
@export_file("*.tscn", "*.scn") var game_scene := ""
## Whether to look for rooms while the first page is showing.
@export var search_for_rooms := true
## Whether [code]-- --server[/code] on the command line makes this a dedicated server.
@export var use_command_line := true

var _session: TandemSession
var _view: View
var _is_searching := false


func _ready() -> void:
	var api := TandemMultiplayer.of(self)
	if api == null:
		return
	_session = api.session
	_session.game_started.connect(_load_game)
	if use_command_line and DedicatedServer.is_requested():
		add_child(DedicatedServer.new(_session))
		hide()
		return
	if size == Vector2.ZERO:
		set_anchors_and_offsets_preset(Control.PRESET_FULL_RECT)
	_view = VIEW.instantiate()
	_view.session = _session
	add_child(_view, false, Node.INTERNAL_MODE_BACK)
	_view.set_title(title)
	_view.page_changed.connect(_update_search)
	visibility_changed.connect(_update_search)
	_session.game_started.connect(hide)
	_session.returned_to_lobby.connect(show)
	_session.left.connect(show.unbind(2))
	visible = visible and not _session.is_game_started()
	_update_search.call_deferred()


func _exit_tree() -> void:
	_set_searching(false)


## Translates the [code]detail[/code] of a session's signal, or its last error, as the lobby does.
## The template is [code]lobby.pot[/code], beside this script.
static func translate_reason(sentence: String) -> String:
	return Reasons.translate(TandemSession.find_reason(sentence), TranslationServer)


func _update_search() -> void:
	_set_searching(search_for_rooms and is_visible_in_tree() and _view.can_show_rooms())


func _set_searching(searching: bool) -> void:
	if searching == _is_searching:
		return
	_is_searching = searching
	if not searching:
		_session.end_search()
	elif _session.begin_search() != OK:
		_view.show_reason(_session.get_last_error_reason())


func _load_game() -> void:
	if game_scene.is_empty() or not _session.is_authority():
		return
	var home := _scene_to_return_to()
	if _session.change_scene(game_scene) != OK:
		_session.return_to_lobby()
		if _view:
			_view.show_error(tr("The game's scene could not be loaded."))
	elif home:
		var root := (Engine.get_main_loop() as SceneTree).root
		root.add_child.call_deferred(Caretaker.new(_session, home))


## On a dedicated server, the file of the scene around this lobby if a change of scene frees it.
func _scene_to_return_to() -> String:
	if _view or not is_inside_tree() or multiplayer != get_tree().get_multiplayer():
		return ""
	var scene := get_tree().current_scene
	return scene.scene_file_path if scene and (scene == self or scene.is_ancestor_of(self)) else ""
