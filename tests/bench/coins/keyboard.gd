extends Node
## One player's arrow keys. All peers of a process share Godot's Input, so each has one of these
## just above its game in the tree, which sets the keys before that game reads them.

var direction := Vector2i.ZERO


func _process(_delta: float) -> void:
	_set_keys()


func _physics_process(_delta: float) -> void:
	_set_keys()


func _set_keys() -> void:
	_set_key(&"ui_left", direction.x < 0)
	_set_key(&"ui_right", direction.x > 0)
	_set_key(&"ui_up", direction.y < 0)
	_set_key(&"ui_down", direction.y > 0)


func _set_key(action: StringName, is_down: bool) -> void:
	if is_down:
		Input.action_press(action)
	else:
		Input.action_release(action)
