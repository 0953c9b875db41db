@icon("../icons/smooth_object.svg")
class_name TandemSmoothObject
extends TandemObject
## A distributed object with a position and a rotation, which one process sends and the others
## draw smoothly against the shared clock.
##
## Its dclass needs this field, with any numeric types and ranges in the two arrays:
## [codeblock lang=text]
## setPose(uint32 time, uint8 flags, int32/1000 position[3], int16/10000 rotation[4])
##     broadcast ram ownsend airecv;
## [/codeblock]
## The owner sends it, or the AI while there is no owner. Without [code]ownsend[/code] the AI
## always does; then turn on [member ai_controls].

## The field of the dclass that carries the pose.
const FIELD := "setPose"

## The [Node3D] or [Node2D] whose local transform is sent or set. By default the first such child.
@export var target: Node
## The most poses a second. Give every view the same. An object at rest sends none.
@export_range(1.0, 60.0) var send_rate := 15.0
## Draws the object where it should be by now, up to 0.3 s past its last pose, and not where it
## was a moment ago. It is then less late, but overshoots when it stops or turns.
@export var prediction := false
## Makes the AI view send the pose of an object that has an owner, too.
@export var ai_controls := false

# Private names have a prefix, so that a game's subclass does not override them by chance.
var _smooth_track := TandemPoseTrack.new()
var _smooth_has_pose := false
## Null unless a repository has made this view, and is still there.
var _smooth_repository: Node:
	get:
		return get_repository()


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY and get_repository():
		_smooth_start()
	elif what == NOTIFICATION_INTERNAL_PROCESS and _smooth_has_target() and _smooth_repository:
		if is_sending():
			_smooth_send(_smooth_read_target(), false)
		elif _smooth_has_pose and _smooth_repository is TandemClientRepository:
			_smooth_write_target(_smooth_track.sample(_smooth_now(), prediction))


## Whether this view's [member target] is the one that the others follow.
func is_sending() -> bool:
	if _smooth_repository == null:
		return false
	if _smooth_repository is TandemAIRepository:
		return ai_controls or not is_owned()
	if not is_owned() or not can_send(FIELD):
		return false
	var owner_view := _smooth_repository.get_owner_view(object_id) as TandemSmoothObject
	return owner_view == self or owner_view == null or not is_instance_valid(owner_view.target)


## The last pose that was sent or received. A 2D pose lies in the plane z = 0.
func get_pose() -> Transform3D:
	return _smooth_track.get_newest()


## Puts the object at [param pose] everywhere, without a glide. For the AI, or whoever sends.
func teleport(pose: Transform3D) -> void:
	if not can_send(FIELD):
		push_error("%s: only the AI, or a client that may send setPose, can teleport." % name)
		return
	_smooth_write_target(pose)
	_smooth_send(pose, true)


## Receives the field of this name.
func set_pose(time: Variant, flags: Variant, position: Variant, rotation: Variant) -> void:
	if _smooth_repository and _smooth_take([time, flags, position, rotation]):
		if _smooth_repository is TandemAIRepository or is_sending() or not is_processing_internal():
			_smooth_write_target(get_pose())


func _smooth_start() -> void:
	if FIELD not in _smooth_repository.schema.get_field_names(dclass):
		var line := TandemPoseTrack.get_declaration()
		push_error("%s is a TandemSmoothObject, so its dclass needs: %s" % [name, line])
		return
	if target and not _smooth_is_spatial(target):
		push_error("%s: target must be a Node3D or a Node2D, and %s is not." % [name, target.name])
		target = null
	for child: Node in get_children():
		if target == null and _smooth_is_spatial(child):
			target = child
	generated.connect(set_process_internal.bind(true))
	disabled.connect(set_process_internal.bind(false))


func _smooth_send(pose: Transform3D, jump: bool) -> void:
	var args := _smooth_track.report(_smooth_now(), pose, send_rate, jump)
	if args.is_empty() or send_update(FIELD, args) != OK:
		return
	var main_view := _smooth_repository.get_object(object_id) as TandemSmoothObject
	if main_view and main_view != self:
		main_view.callv("set_pose", args)
	_smooth_take(args)


func _smooth_take(args: Array) -> bool:
	if not _smooth_track.push(_smooth_now(), args, send_rate, prediction):
		return false
	_smooth_has_pose = true
	if _smooth_repository is TandemAIRepository:
		var grid := _smooth_repository.get_object(parent_id) as TandemGridObject
		if grid:
			grid.place(self, get_pose().origin)
	return true


func _smooth_has_target() -> bool:
	return is_instance_valid(target) and _smooth_is_spatial(target)


## A script that names Node3D does not compile in an engine without 3D.
func _smooth_is_spatial(node: Node) -> bool:
	return node is Node2D or node.is_class("Node3D")


func _smooth_now() -> float:
	return get_repository().get_network_time()


func _smooth_read_target() -> Transform3D:
	if target is Node2D:
		var place := Vector3(target.position.x, target.position.y, 0.0)
		return Transform3D(Basis(Vector3.BACK, target.rotation), place)
	return target.transform


func _smooth_write_target(pose: Transform3D) -> void:
	if not _smooth_has_target():
		return
	if target is Node2D:
		target.position = Vector2(pose.origin.x, pose.origin.y)
		target.rotation = atan2(pose.basis.x.y, pose.basis.x.x)
	else:
		target.position = pose.origin
		target.quaternion = pose.basis.get_rotation_quaternion()
