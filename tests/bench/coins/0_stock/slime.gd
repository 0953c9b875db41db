extends Area2D

const Main := preload("main.gd")

var _heading := randf() * TAU


func _physics_process(delta: float) -> void:
	if multiplayer.is_server():
		_heading += randf_range(-0.2, 0.2)
		if not Main.FIELD.has_point(position):
			_heading = position.angle_to_point(Main.FIELD.get_center())
		position += Vector2.from_angle(_heading) * 80.0 * delta
