extends Object
## Gives a physics server the two methods of a physics addon, for one body in free fall.

var pace := 1.0
var steps := 0

var _body: RID
var _report: Callable
var _speed := 0.0
var _depth := 0.0


func body_set_state_sync_callback(body, callable):
	_body = body
	_report = callable


func space_step(space, delta):
	var server = self
	var flat := is_class("PhysicsServer2D")
	steps += 1
	_speed += server.area_get_param(space, PhysicsServer3D.AREA_PARAM_GRAVITY) * delta * pace
	_depth += _speed * delta * pace
	var down = server.area_get_param(space, PhysicsServer3D.AREA_PARAM_GRAVITY_VECTOR)
	var origin = Transform2D() if flat else Transform3D()
	server.body_set_state(
		_body, PhysicsServer3D.BODY_STATE_TRANSFORM, origin.translated(down * _depth)
	)
	server.body_set_state(_body, PhysicsServer3D.BODY_STATE_LINEAR_VELOCITY, down * _speed)


func space_flush_queries(_space):
	_report.call(null)
