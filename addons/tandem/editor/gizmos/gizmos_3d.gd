@tool
extends EditorNode3DGizmoPlugin
## Draws [TandemHitbox3D] with handles to resize it, and [TandemRayCast3D].

const Shape := preload("shape.gd")

const FAR := 4096.0
const FLAT := Basis(Vector3.RIGHT, Vector3.BACK, Vector3.DOWN)
const SIDEWAYS := Basis(Vector3.BACK, Vector3.UP, Vector3.LEFT)


## Returns pairs of points.
static func lines_of(node: Node3D) -> PackedVector3Array:
	if node is TandemRayCast3D:
		return _arrow((node as TandemRayCast3D).target_position)
	var shape := Shape.new(node)
	var half := shape.extents()
	var lines := PackedVector3Array()
	if shape.is_box():
		for side: float in [1.0, -1.0]:
			lines += _loop(shape.outline(), Transform3D(Basis(), Vector3(0, 0, half.z * side)))
		for corner in shape.outline():
			lines.append(Vector3(corner.x, corner.y, half.z))
			lines.append(Vector3(corner.x, corner.y, -half.z))
		return lines
	var ring := PackedVector2Array()
	for step in 2 * Shape.ARC_STEPS:
		ring.append(Vector2.from_angle(PI * step / Shape.ARC_STEPS) * half.x)
	for side: float in [1.0, -1.0]:
		lines += _loop(ring, Transform3D(FLAT, Vector3(0, (half.y - half.x) * side, 0)))
	return lines + _loop(shape.outline(), Transform3D()) + _loop(shape.outline(), SIDEWAYS)


static func _loop(points: PackedVector2Array, plane: Transform3D) -> PackedVector3Array:
	var lines := PackedVector3Array()
	for index in points.size():
		for point: Vector2 in [points[index - 1], points[index]]:
			lines.append(plane * Vector3(point.x, point.y, 0.0))
	return lines


static func _arrow(tip: Vector3) -> PackedVector3Array:
	var lines: PackedVector3Array = [Vector3.ZERO, tip]
	if not tip.is_zero_approx():
		var turn := Quaternion(Vector3.BACK, tip.normalized())
		var length := minf(tip.length() / 4.0, 0.3)
		for side: Vector3 in [Vector3.LEFT, Vector3.RIGHT, Vector3.UP, Vector3.DOWN]:
			lines.append_array([tip, tip + turn * (Vector3.FORWARD + side * 0.3) * length])
	return lines


func _init() -> void:
	# A hitbox is mostly inside a mesh, so the selected one is drawn on top.
	create_material("lines", Shape.COLOR, false, true)
	create_handle_material("handles")


func _get_gizmo_name() -> String:
	return "Tandem"


func _has_gizmo(node: Node3D) -> bool:
	return node is TandemHitbox3D or node is TandemRayCast3D


func _redraw(gizmo: EditorNode3DGizmo) -> void:
	var node := gizmo.get_node_3d()
	var lines := lines_of(node)
	gizmo.clear()
	gizmo.add_lines(lines, get_material("lines", gizmo))
	gizmo.add_collision_segments(lines)
	if node is TandemHitbox3D:
		gizmo.add_handles(Shape.new(node).handles(), get_material("handles", gizmo), [])


func _get_handle_name(gizmo: EditorNode3DGizmo, handle: int, _secondary: bool) -> String:
	return Shape.new(gizmo.get_node_3d()).property_of(handle).capitalize()


func _get_handle_value(gizmo: EditorNode3DGizmo, handle: int, _secondary: bool) -> Variant:
	return Shape.new(gizmo.get_node_3d()).value_of(handle)


func _set_handle(
	gizmo: EditorNode3DGizmo, handle: int, _secondary: bool, camera: Camera3D, point: Vector2
) -> void:
	var node := gizmo.get_node_3d()
	var to_local := node.global_transform.affine_inverse()
	var eye := camera.project_ray_origin(point)
	var nearest := Geometry3D.get_closest_points_between_segments(
		Vector3.ZERO,
		Basis.IDENTITY[handle] * FAR,
		to_local * eye,
		to_local * (eye + camera.project_ray_normal(point) * FAR)
	)
	var distance := nearest[0][handle]
	if EditorInterface.is_node_3d_snap_enabled():
		distance = snappedf(distance, EditorInterface.get_node_3d_translate_snap())
	Shape.new(node).drag(handle, distance)
	node.update_gizmos()


func _commit_handle(
	gizmo: EditorNode3DGizmo, handle: int, _secondary: bool, before: Variant, cancel: bool
) -> void:
	Shape.new(gizmo.get_node_3d()).drop(handle, before, cancel)
	gizmo.get_node_3d().update_gizmos()
