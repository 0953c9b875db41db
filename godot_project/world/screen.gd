class_name WorldScreen
extends Node2D
## The sign-in form, the ground and the keys. The lit cells are those that the player sees into.

var player := WorldPlayer.new()

var _camera := Camera2D.new()
var _form := HBoxContainer.new()
var _name := LineEdit.new()
var _password := LineEdit.new()


func _ready() -> void:
	var status := Label.new()
	status.text = "Choose a name and a password."
	status.auto_translate_mode = Node.AUTO_TRANSLATE_MODE_DISABLED
	player.told.connect(status.set_text)
	_add_entry(_name, "Name")
	_add_entry(_password, "Password")
	_password.secret = true
	var button := Button.new()
	button.text = "Sign in"
	button.pressed.connect(_submit)
	_form.add_child(button)

	var column := VBoxContainer.new()
	column.position = Vector2(16, 16)
	column.add_child(status)
	column.add_child(_form)
	var overlay := CanvasLayer.new()
	overlay.add_child(column)
	z_index = -1
	for child: Node in [_camera, player, overlay]:
		add_child(child)
	_name.grab_focus()


func _process(delta: float) -> void:
	_form.visible = player.avatar == null
	queue_redraw()
	if player.avatar:
		var direction := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
		var edge := WorldRules.CELL_SIZE * WorldRules.GRID_SIZE / 2.0
		var body := player.avatar.body
		body.position = (body.position + direction * WorldRules.SPEED * delta).clampf(-edge, edge)
		_camera.position = body.position


func _unhandled_input(event: InputEvent) -> void:
	if player.avatar and event.is_action_pressed("ui_select"):
		player.attack()


func _draw() -> void:
	var seen := PackedInt64Array()
	var district: WorldDistrict
	if player.avatar:
		district = player.repository.get_object(player.avatar.parent_id)
	if district:
		seen = district.get_zones_around(player.avatar.zone)
	for y: int in WorldRules.GRID_SIZE:
		for x: int in WorldRules.GRID_SIZE:
			var corner := Vector2(x, y) - Vector2.ONE * WorldRules.GRID_SIZE / 2.0
			var cell := Rect2(corner * WorldRules.CELL_SIZE, Vector2.ONE * WorldRules.CELL_SIZE)
			var lit := district and district.get_zone_at(cell.get_center()) in seen
			draw_rect(cell.grow(-1), Color("2f4a3c") if lit else Color("1b2420"))


func _add_entry(entry: LineEdit, hint: String) -> void:
	entry.placeholder_text = hint
	entry.custom_minimum_size.x = 180
	entry.text_submitted.connect(_submit.unbind(1))
	_form.add_child(entry)


func _submit() -> void:
	player.sign_in(_name.text.strip_edges(), _password.text)
