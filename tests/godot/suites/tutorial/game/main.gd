extends Node3D

@onready var session := TandemMultiplayer.of(self).session


func _ready() -> void:
	$Menu/Host.pressed.connect(func() -> void: session.host())
	$Menu/Join.pressed.connect(func() -> void: session.join("127.0.0.1"))
	session.joined.connect(_on_joined)
	session.rejected.connect(func(_reason: int, detail: String) -> void: print(detail))


func _on_joined(_peer: int) -> void:
	$Menu.hide()
	Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
