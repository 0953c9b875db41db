@icon("../icons/grid_object.svg")
class_name TandemGridObject
extends TandemObject
## A distributed object whose zones are the cells of a square, centred on the origin.
##
## On the AI it moves each [TandemSmoothObject] that has it as parent to the cell that the object
## is in. On a client it keeps an interest open around each of its children that the client owns.
## The cells are the zones from 1000 up, row by row, and those at the edge reach outwards without
## end. Give the AI view and the client view the same [member grid_size].

## The side of a cell, in world units.
@export_range(0.001, 1000.0, 0.001, "or_greater") var cell_size := 32.0
## The cells along each side.
@export_range(1, 32768) var grid_size := 64
## How many cells a client sees beyond its avatar's own, in each direction.
@export_range(0, 15) var view_radius := 1:
	set(value):
		view_radius = value
		for id: int in _interests.keys():
			_follow(id)
## Lays the grid over x and y, for a 2D game, and not over x and z.
@export var is_2d := false

## The handle of the interest around each owned child, by the child's id.
var _interests: Dictionary[int, int] = {}
var _client: TandemClientRepository


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY and get_repository() is TandemClientRepository:
		generated.connect(_start)
		disabled.connect(_stop)
	elif what == NOTIFICATION_PREDELETE:
		_stop()


## The zone of the cell that holds [param position], a [Vector2] on the plane or a [Vector3].
## For anything else it logs an error and returns 0.
func get_zone_at(position: Variant) -> int:
	if not _is_position(position):
		return 0
	return TandemGridMath.follow(cell_size, grid_size, 0, _on_plane(position))


## The cells within [member view_radius] of the cell [param centre].
func get_zones_around(centre: int) -> PackedInt64Array:
	return TandemGridMath.around(grid_size, centre, view_radius)


## AI only. Makes [param object] a child in the cell that holds [param position]. A child keeps
## its cell until it is a tenth of a cell outside it. Smooth objects call this by themselves.
func place(object: TandemObject, position: Variant) -> Error:
	if not is_instance_valid(object):
		push_error("%s: place() needs an object." % name)
		return ERR_INVALID_PARAMETER
	if not _is_position(position):
		return ERR_INVALID_PARAMETER
	var before := object.zone if object.parent_id == object_id else 0
	var cell := TandemGridMath.follow(cell_size, grid_size, before, _on_plane(position))
	return OK if cell == before else object.set_location(object_id, cell)


func _is_position(value: Variant) -> bool:
	var type := typeof(value)
	if type in [TYPE_VECTOR2, TYPE_VECTOR2I, TYPE_VECTOR3]:
		return true
	push_error("%s: a position is a Vector2 or a Vector3, not a %s." % [name, type_string(type)])
	return false


func _on_plane(position: Variant) -> Vector2:
	if position is Vector3:
		return Vector2(position.x, position.y if is_2d else position.z)
	return position


func _start() -> void:
	_client = get_repository()
	_client.owner_view_entered.connect(_watch)
	_client.owner_view_left.connect(_unwatch)
	for object: TandemObject in _client.get_objects():
		var view := _client.get_owner_view(object.object_id)
		if view:
			_watch(view)


func _stop() -> void:
	if is_instance_valid(_client):
		for handle: int in _interests.values():
			_client.remove_interest(handle)
	_interests.clear()
	_client = null


func _watch(view: TandemObject) -> void:
	view.moved.connect(_follow.bind(view.object_id))
	_follow(view.object_id)


func _unwatch(view: TandemObject) -> void:
	_follow(view.object_id)


func _follow(id: int) -> void:
	if _client == null:
		return
	var avatar := _client.get_owner_view(id)
	if avatar == null or avatar.parent_id != object_id:
		if id in _interests:
			_client.remove_interest(_interests[id])
			_interests.erase(id)
	elif id in _interests:
		_client.set_interest(_interests[id], object_id, get_zones_around(avatar.zone))
	else:
		var handle := _client.add_interest(object_id, get_zones_around(avatar.zone))
		if handle != 0:
			_interests[id] = handle
