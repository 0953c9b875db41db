@tool
extends RefCounted
## The outline and the handles of a hitbox, in its own space, for 2D and 3D alike.

const COLOR := Color(1.0, 0.72, 0.2)
const CAPSULE := TandemHitbox3D.SHAPE_CAPSULE
const BOX := TandemHitbox3D.SHAPE_BOX
const ARC_STEPS := 24
const LEAST_SIZE := 0.001

var _hitbox: Node
var _kind: int


func _init(hitbox: Node) -> void:
	_hitbox = hitbox
	_kind = hitbox.get(&"shape")


func is_box() -> bool:
	return _kind == BOX


## Half the size of the box around it. A capsule is never shorter than it is wide.
func extents() -> Vector3:
	if is_box():
		var size: Variant = _hitbox.get(&"size")
		return Vector3(size.x, size.y, size.z if size is Vector3 else 0.0).abs() / 2.0
	var radius := maxf(_hitbox.get(&"radius"), 0.0)
	var half_height: float = _hitbox.get(&"height") / 2.0 if _kind == CAPSULE else 0.0
	return Vector3(radius, maxf(radius, half_height), radius)


## The corners of its section in the XY plane, in order.
func outline() -> PackedVector2Array:
	var half := Vector2(extents().x, extents().y)
	if is_box():
		return [half, half * Vector2(-1, 1), -half, half * Vector2(1, -1)]
	var points := PackedVector2Array()
	for side: float in [1.0, -1.0]:
		for step in ARC_STEPS + 1:
			var on_cap := Vector2.from_angle(PI * step / ARC_STEPS) * half.x
			points.append((on_cap + Vector2(0.0, half.y - half.x)) * side)
	return points


## Handle number i lies on axis i.
func handles() -> PackedVector3Array:
	var count := 2 if _kind == CAPSULE else 1
	if is_box():
		count = 3 if _hitbox is Node3D else 2
	var places := PackedVector3Array()
	for axis in count:
		places.append(Basis.IDENTITY[axis] * extents())
	return places


func property_of(handle: int) -> StringName:
	if is_box():
		return &"size"
	return &"radius" if handle == Vector3.AXIS_X else &"height"


func value_of(handle: int) -> Variant:
	return _hitbox.get(property_of(handle))


## Puts a handle at [param distance] from the centre.
func drag(handle: int, distance: float) -> void:
	distance = maxf(snappedf(distance, LEAST_SIZE), LEAST_SIZE)
	var value: Variant = value_of(handle)
	if is_box():
		value[handle] = 2.0 * distance
	else:
		value = distance if handle == Vector3.AXIS_X else 2.0 * distance
	_hitbox.set(property_of(handle), value)


## Ends a drag as one step of undo, or with [param cancel] takes it back.
func drop(handle: int, before: Variant, cancel: bool) -> void:
	var property := property_of(handle)
	if cancel:
		_hitbox.set(property, before)
	elif value_of(handle) != before:
		var history := EditorInterface.get_editor_undo_redo()
		history.create_action("Resize Hitbox", UndoRedo.MERGE_DISABLE, _hitbox)
		history.add_do_property(_hitbox, property, value_of(handle))
		history.add_undo_property(_hitbox, property, before)
		history.commit_action()
