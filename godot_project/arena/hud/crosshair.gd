class_name Crosshair
extends Control
## Flashes a cross when the server confirms a hit: red for the head.

var _flash := Color.TRANSPARENT


func show_hit(head_shot: bool) -> void:
	_flash = Color.RED if head_shot else Color.WHITE


func _process(delta: float) -> void:
	_flash.a = move_toward(_flash.a, 0.0, delta * 3.0)
	queue_redraw()


func _draw() -> void:
	for direction: Vector2 in [Vector2.UP, Vector2.RIGHT, Vector2.DOWN, Vector2.LEFT]:
		draw_line(direction * 4, direction * 12, Color(0, 0, 0, 0.5), 4)
		draw_line(direction * 5, direction * 11, Color.WHITE, 2)
		var diagonal := direction.rotated(PI / 4)
		draw_line(diagonal * 12, diagonal * 22, _flash, 3, true)
