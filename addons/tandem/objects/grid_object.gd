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
		for id: int in _grid_interests.keys():
			_grid_follow(id)
## Lays the grid over x and y, for a 2D game, and not over x and z.
@export var is_2d := false

# Private names have a prefix, so that a game's subclass does not override them by chance.
## The handle of the interest around each owned child, by the child's id.
var _grid_interests: Dictionary[int, int] = {}
var _grid_client: TandemClientRepository


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY and get_repository() is TandemClientRepository:
		generated.connect(_grid_start)
		disabled.connect(_grid_stop)
	elif what == NOTIFICATION_PREDELETE:
		_grid_stop()


## The zone of the cell that holds [param position], a [Vector2] on the plane or a [Vector3].
## For anything else it logs an error and returns 0.
func get_zone_at(position: Variant) -> int:
	if not _grid_is_position(position):
		return 0
	return TandemGridMath.follow(cell_size, grid_size, 0, _grid_on_plane(position))


## The cells within [member view_radius] of the cell [param centre].
func get_zones_around(centre: int) -> PackedInt64Array:
	return TandemGridMath.around(grid_size, centre, view_radius)


## AI only. Makes [param object] a child in the cell that holds [param position]. A child keeps
## its cell until it is a tenth of a cell outside it. Smooth objects call this by themselves.
func place(object: TandemObject, position: Variant) -> Error:
	if not is_instance_valid(object):
		push_error("%s: place() needs an object." % name)
		return ERR_INVALID_PARAMETER
	if not _grid_is_position(position):
		return ERR_INVALID_PARAMETER
	var before := object.zone if object.parent_id == object_id else 0
	var cell := TandemGridMath.follow(cell_size, grid_size, before, _grid_on_plane(position))
	return OK if cell == before else object.set_location(object_id, cell)


func _grid_is_position(value: Variant) -> bool:
	var type := typeof(value)
	if type in [TYPE_VECTOR2, TYPE_VECTOR2I, TYPE_VECTOR3]:
		return true
	push_error("%s: a position is a Vector2 or a Vector3, not a %s." % [name, type_string(type)])
	return false


func _grid_on_plane(position: Variant) -> Vector2:
	if position is Vector3:
		return Vector2(position.x, position.y if is_2d else position.z)
	return position


func _grid_start() -> void:
	_grid_client = get_repository()
	_grid_client.owner_view_entered.connect(_grid_watch)
	_grid_client.owner_view_left.connect(_grid_unwatch)
	for object: TandemObject in _grid_client.get_objects():
		var view := _grid_client.get_owner_view(object.object_id)
		if view:
			_grid_watch(view)


func _grid_stop() -> void:
	if is_instance_valid(_grid_client):
		for handle: int in _grid_interests.values():
			_grid_client.remove_interest(handle)
	_grid_interests.clear()
	_grid_client = null


func _grid_watch(view: TandemObject) -> void:
	view.moved.connect(_grid_follow.bind(view.object_id))
	_grid_follow(view.object_id)


func _grid_unwatch(view: TandemObject) -> void:
	_grid_follow(view.object_id)


func _grid_follow(id: int) -> void:
	if _grid_client == null:
		return
	var avatar := _grid_client.get_owner_view(id)
	if avatar == null or avatar.parent_id != object_id:
		if id in _grid_interests:
			_grid_client.remove_interest(_grid_interests[id])
			_grid_interests.erase(id)
	elif id in _grid_interests:
		_grid_client.set_interest(_grid_interests[id], object_id, get_zones_around(avatar.zone))
	else:
		var handle := _grid_client.add_interest(object_id, get_zones_around(avatar.zone))
		if handle != 0:
			_grid_interests[id] = handle
