extends ScrollContainer
## The lobby's pages, and which of them shows.

signal page_changed

const MenuPage := preload("menu_page.gd")
const RoomPage := preload("room_page.gd")
const Palette := preload("palette.gd")
const RoomSize := preload("room_size.gd")
const Reasons := preload("reasons.gd")

## The pages grow with the window up to this size, and stack their halves below the narrow width.
const LARGEST := Vector2(1040, 680)
const NARROW_WIDTH := 720.0
const SMALLEST_MARGIN := 16.0
## A game may replace this lobby by another a few frames after `left`, and that one must tell too.
const FRAMES_TO_BE_SEEN := 10
## The usual meanings of two gamepad buttons, for projects that have not mapped them.
const GAMEPAD_ACTIONS: Dictionary[int, StringName] = {
	JOY_BUTTON_A: &"ui_accept", JOY_BUTTON_B: &"ui_cancel"
}

## Set before entering the tree.
var session: TandemSession

var _page: Control
## The last attempt to join, as a function of the password, and the password that it had.
var _attempt: Callable
var _password := ""
## For how many frames this has shown why the last game ended.
var _frames_told := 0

@onready var _menu: MenuPage = %Menu
@onready var _room: RoomPage = %Room
@onready var _joining: Control = %Joining
@onready var _prompt: Control = %Prompt
@onready var _secret: LineEdit = %Secret
@onready var _message: Label = %Message


func _ready() -> void:
	(%PlayerName as LineEdit).text_changed.connect(session.set_player_name)
	_menu.follow(session)
	_read_settings()
	# The scene around the lobby is ready after it, and may set up the session then.
	_read_settings.call_deferred()
	_menu.host_requested.connect(_host)
	_menu.join_requested.connect(_begin_joining)
	_room.follow(session)
	_room.failed.connect(show_error)
	(%Cancel as Button).pressed.connect(_go_back)
	(%Back as Button).pressed.connect(_go_back)
	(%Unlock as Button).pressed.connect(_submit_password)
	_secret.text_submitted.connect(_submit_password.unbind(1))
	session.joined.connect(_on_joined)
	session.rejected.connect(_on_rejected)
	session.left.connect(_on_left)
	session.invite_accepted.connect(_on_invite_accepted)
	resized.connect(_fit)
	visibility_changed.connect(_focus_page)
	_fit()
	if session.get_status() == TandemSession.STATUS_CONNECTING:
		_open(_joining)
	elif session.is_local():
		_open(_menu)
		if session.get_close_reason():
			show_reason(session.get_last_reason())
	else:
		_open(_room)


func _process(_delta: float) -> void:
	_frames_told = _frames_told + 1 if is_visible_in_tree() and session.get_close_reason() else 0
	if _frames_told >= FRAMES_TO_BE_SEEN:
		session.clear_close_reason()


func _unhandled_input(event: InputEvent) -> void:
	if not is_visible_in_tree():
		return
	var button := event as InputEventJoypadButton
	if event.is_action_pressed(&"ui_cancel") and _page in [_joining, _prompt]:
		accept_event()
		_go_back()
	elif button and button.button_index in GAMEPAD_ACTIONS:
		var action := InputEventAction.new()
		action.action = GAMEPAD_ACTIONS[button.button_index]
		action.pressed = button.pressed
		if not button.is_action(action.action):
			accept_event()
			get_viewport().push_input.call_deferred(action)


func set_title(title: String) -> void:
	(%Title as Label).text = (
		title if title else ProjectSettings.get_setting("application/config/name")
	)


func can_show_rooms() -> bool:
	return _page == _menu and _menu.can_search()


func show_reason(reason: Dictionary) -> void:
	show_error(Reasons.translate(reason, self))


## [param sentence] is translated already.
func show_error(sentence: String) -> void:
	_message.text = sentence
	_message.add_theme_color_override(&"font_color", Palette.error(self))
	if sentence:
		ensure_control_visible.call_deferred(_message)


func _read_settings() -> void:
	(%PlayerName as LineEdit).text = session.player_name
	_menu.read_settings()


func _open(page: Control) -> void:
	_page = page
	for other: Control in [_menu, _room, _joining, _prompt]:
		other.visible = other == page
	(%Identity as Control).visible = page == _menu
	_place_message(_secret if page == _prompt else _prompt)
	show_error("")
	_focus_page()
	page_changed.emit()


func _place_message(above: Control) -> void:
	_message.reparent(above.get_parent(), false)
	above.get_parent().move_child(_message, above.get_index() + 1)


func _focus_page() -> void:
	if not is_visible_in_tree():
		return
	if _page == _menu:
		_menu.take_focus()
	elif _page == _room:
		_room.take_focus()
	elif _page == _prompt:
		_secret.grab_focus()
		_secret.edit()
	else:
		(%Cancel as Button).grab_focus()


func _fit() -> void:
	var is_narrow := size.x < NARROW_WIDTH
	var largest := LARGEST * Vector2(1, 2 if is_narrow else 1)
	var margins := ((size - largest) / 2.0).maxf(SMALLEST_MARGIN)
	var frame: MarginContainer = %Frame
	for side: StringName in [&"margin_left", &"margin_right"]:
		frame.add_theme_constant_override(side, int(margins.x))
	for side: StringName in [&"margin_top", &"margin_bottom"]:
		frame.add_theme_constant_override(side, int(margins.y))
	_menu.vertical = is_narrow
	_room.vertical = is_narrow


func _host(port: int, max_players: int) -> void:
	if RoomSize.host(session, port, max_players) != OK:
		show_reason(session.get_last_error_reason())


func _begin_joining(attempt: Callable, needs_password: bool) -> void:
	_attempt = attempt
	if needs_password:
		_ask_for_password()
	else:
		_join("")


func _ask_for_password() -> void:
	_secret.clear()
	_open(_prompt)


func _submit_password() -> void:
	_join(_secret.text)


func _join(password: String) -> void:
	_password = password
	if _attempt.call(password) == OK:
		_open(_joining)
	else:
		_open(_menu)
		show_reason(session.get_last_error_reason())


func _go_back() -> void:
	session.leave()
	_open(_menu)


func _on_invite_accepted(address: String) -> void:
	session.leave()
	_begin_joining(func(password: String) -> Error: return session.join(address, password), false)


func _on_joined(_peer: int) -> void:
	_attempt = Callable()
	_open(_room)


func _on_rejected(reason: int, _detail: String) -> void:
	if reason == TandemSession.REJECT_WRONG_PASSWORD and _attempt.is_valid():
		_ask_for_password()
		if _password:
			show_reason(session.get_last_reason())
	else:
		_open(_menu)
		show_reason(session.get_last_reason())


func _on_left(reason: int, _detail: String) -> void:
	_open(_menu)
	if reason != TandemSession.DISCONNECT_QUIT:
		show_reason(session.get_last_reason())
