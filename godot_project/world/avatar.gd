class_name WorldAvatar
extends TandemSmoothObject
## An avatar as every client sees it, its owner too.

const RADIUS := 14.0

var player_name := ""
var hp := 0
var body := Node2D.new()


func _init() -> void:
	add_child(body)
	body.draw.connect(_draw_body)


func set_player_name(value: String) -> void:
	player_name = value
	body.queue_redraw()


func set_hp(value: int) -> void:
	hp = value
	body.queue_redraw()


func _draw_body() -> void:
	var color := Color.from_hsv(posmod(player_name.hash(), 360) / 360.0, 0.6, 0.95)
	body.draw_circle(Vector2.ZERO, RADIUS, color)
	body.draw_rect(Rect2(-20, 20, 40, 5), Color.DARK_RED)
	body.draw_rect(Rect2(-20, 20, 40.0 * hp / WorldRules.MAX_HP, 5), Color.LIME_GREEN)
	var label := "%s  %d" % [player_name, hp]
	body.draw_string(
		ThemeDB.fallback_font, Vector2(-150, -22), label, HORIZONTAL_ALIGNMENT_CENTER, 300
	)
