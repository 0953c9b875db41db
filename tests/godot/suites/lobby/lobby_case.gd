extends "../session/room_case.gd"
## A TandemLobby, worked only by mouse, keyboard and gamepad events.
##
## With TANDEM_SCREENSHOTS set to a folder, a run in a window saves its pages there.

const BROADCASTS := true
const WINDOW := true

var _lobby: TandemLobby
var _session: TandemSession


func before_each():
	get_window().size = Vector2i(1152, 648)
	_session = make({player_name = "Ann", default_port = free_port(), broadcast_enabled = true})
	_lobby = TandemLobby.new()
	_lobby.title = "Arena"
	branch_of(_session).add_child(_lobby)
	await frames(3)


func _replace_lobby():
	if is_instance_valid(_lobby):
		_lobby.free()
	_lobby = TandemLobby.new()
	branch_of(_session).add_child(_lobby)
	await frames(3)


func _find(path: String) -> Control:
	return _lobby.get_child(0, true).get_node("%" + path)


func _text(path: String) -> String:
	return _find(path).text


func _send(event: InputEvent):
	for pressed in [true, false]:
		event = event.duplicate()
		event.pressed = pressed
		Input.parse_input_event(event)
		await frames(2)


func _click(path: String):
	await _click_on(_find(path))


func _click_on(control: Control):
	await frames(2)
	assert_true(control.is_visible_in_tree(), control.name)
	var motion := InputEventMouseMotion.new()
	motion.position = control.get_global_rect().get_center()
	Input.parse_input_event(motion)
	var click := InputEventMouseButton.new()
	click.button_index = MOUSE_BUTTON_LEFT
	click.position = motion.position
	await _send(click)


func _key(keycode: Key):
	var event := InputEventKey.new()
	event.keycode = keycode
	await _send(event)


## A line break at the end is the Enter key.
func _type(text: String):
	for character in text.trim_suffix("\n"):
		var event := InputEventKey.new()
		event.unicode = character.unicode_at(0)
		event.pressed = true
		Input.parse_input_event(event)
	await frames(2)
	if text.ends_with("\n"):
		await _key(KEY_ENTER)


func _fill(path: String, text: String):
	await _click(path)
	await _type(text)


func _pad(button: JoyButton):
	var event := InputEventJoypadButton.new()
	event.button_index = button
	await _send(event)


## Presses these directions in turn until the control has the focus.
func _steer_to(control: Control, directions: Array):
	for step in 12:
		if not control.has_focus():
			await _pad(directions[step % directions.size()])
	assert_true(control.has_focus(), "steering to " + control.name)


func _shoot(page: String):
	var folder := OS.get_environment("TANDEM_SCREENSHOTS")
	if folder and DisplayServer.get_name() != "headless":
		await RenderingServer.frame_post_draw
		get_viewport().get_texture().get_image().save_png(folder.path_join("lobby-%s.png" % page))
