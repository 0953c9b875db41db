@tool
extends RefCounted
## Draws [TandemHitbox2D] and [TandemRayCast2D] over the 2D viewport, and lets the selected hitbox
## be resized by its handles.

const Shape := preload("shape.gd")
const Style := preload("../style.gd")

const NO_HANDLE := -1
const REACH := 9.0

var _edited: TandemHitbox2D
var _held := NO_HANDLE
var _before: Variant


## From a node's own space to the viewport's pixels.
static func to_screen(node: Node2D) -> Transform2D:
	return node.get_viewport_transform() * node.get_global_transform()


func edit(hitbox: TandemHitbox2D) -> void:
	_drop(true)
	_edited = hitbox


func draw(overlay: Control) -> void:
	var scene := EditorInterface.get_edited_scene_root()
	if scene == null:
		return
	var nodes: Array[Node] = [scene]
	for type: String in ["TandemHitbox2D", "TandemRayCast2D"]:
		nodes += scene.find_children("*", type)
	for node in nodes:
		if node is TandemHitbox2D and _is_shown(node):
			_draw_hitbox(overlay, node)
		elif node is TandemRayCast2D and _is_shown(node):
			_draw_ray(overlay, node)
	var dot := Style.icon(&"EditorHandle")
	for place in _handles():
		overlay.draw_texture(dot, place - dot.get_size() / 2.0)


## Returns whether the event was for a handle.
func take_input(event: InputEvent) -> bool:
	var button := event as InputEventMouseButton
	var is_left := button != null and button.button_index == MOUSE_BUTTON_LEFT
	if _held == NO_HANDLE:
		return is_left and button.pressed and _grab(button.position)
	if event is InputEventMouseMotion and is_instance_valid(_edited):
		var point := to_screen(_edited).affine_inverse() * (event as InputEventMouse).position
		Shape.new(_edited).drag(_held, snappedf(point[_held], 0.5))
	elif is_left and not button.pressed:
		_drop(false)
	elif event.is_action(&"ui_cancel") or (button and button.button_index == MOUSE_BUTTON_RIGHT):
		_drop(true)
	else:
		return false
	return true


func _is_shown(node: Node2D) -> bool:
	return (
		node.is_visible_in_tree()
		and node.get_viewport() == EditorInterface.get_editor_viewport_2d()
	)


func _handles() -> PackedVector2Array:
	var places := PackedVector2Array()
	if is_instance_valid(_edited) and _is_shown(_edited):
		for place in Shape.new(_edited).handles():
			places.append(to_screen(_edited) * Vector2(place.x, place.y))
	return places


func _grab(point: Vector2) -> bool:
	var places := _handles()
	for handle in places.size():
		if places[handle].distance_to(point) <= Style.scaled(REACH):
			_held = handle
			_before = Shape.new(_edited).value_of(handle)
	return _held != NO_HANDLE


func _drop(cancel: bool) -> void:
	if _held != NO_HANDLE and is_instance_valid(_edited):
		Shape.new(_edited).drop(_held, _before, cancel)
	_held = NO_HANDLE


func _draw_hitbox(overlay: Control, hitbox: TandemHitbox2D) -> void:
	var points := to_screen(hitbox) * Shape.new(hitbox).outline()
	# The engine reports a polygon that it cannot fill, such as one with no area.
	if not Geometry2D.triangulate_polygon(points).is_empty():
		overlay.draw_colored_polygon(points, Color(Shape.COLOR, 0.2))
	points.append(points[0])
	overlay.draw_polyline(points, Shape.COLOR, Style.scaled(1), true)


func _draw_ray(overlay: Control, ray: TandemRayCast2D) -> void:
	var start := to_screen(ray).origin
	var tip := to_screen(ray) * ray.target_position
	var back := tip.direction_to(start) * Style.scaled(12)
	var lines: PackedVector2Array = [start, tip]
	for angle: float in [0.4, -0.4]:
		lines.append_array([tip, tip + back.rotated(angle)])
	overlay.draw_multiline(lines, Shape.COLOR, Style.scaled(1), true)
