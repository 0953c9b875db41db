extends Node3D

@onready var session := TandemMultiplayer.of(self).session


func _ready() -> void:
	$Menu/Host.pressed.connect(func() -> void: session.host())
	$Menu/Join.pressed.connect(func() -> void: session.join("127.0.0.1"))
	session.joined.connect(func(_peer: int) -> void: $Menu.hide())
	session.rejected.connect(_on_ended)
	session.left.connect(_on_ended)


func _on_ended(_reason: int, detail: String) -> void:
	print(detail)
	session.leave()  # A guest whose host has gone plays on alone.
	$Menu.show()
	Input.mouse_mode = Input.MOUSE_MODE_VISIBLE


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	elif event is InputEventMouseButton:
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
