class_name BenchTumble
extends BenchWorkload
## Boxes and balls that fall into a pit and collide, each tossed up again every few seconds.
##
## The engine simulates them as rigid bodies on the server. The entities copy their poses, so that
## every adapter replicates this motion exactly as it does the swarm's.

const HALF_SIDE := 15.0
const TICKS_BETWEEN_TOSSES := 120

var _rng := RandomNumberGenerator.new()
var _bodies: Array[RigidBody3D] = []
var _tick: int = 0


func _init(adapter: BenchAdapter, count: int, rng_seed: int) -> void:
	_rng.seed = rng_seed
	var pit := StaticBody3D.new()
	adapter.add_child(pit)
	for normal: Vector3 in [Vector3.UP, Vector3.LEFT, Vector3.RIGHT, Vector3.FORWARD, Vector3.BACK]:
		var wall := WorldBoundaryShape3D.new()
		wall.plane = Plane(normal, 0.0 if normal == Vector3.UP else -HALF_SIDE)
		_add_shape(pit, wall)
	var shapes: Array[Shape3D] = [BoxShape3D.new(), SphereShape3D.new()]
	for i in count:
		var body := RigidBody3D.new()
		_add_shape(body, shapes[i % shapes.size()])
		body.position = _random_vector(HALF_SIDE - 1.0) + Vector3.UP * HALF_SIDE
		body.rotation = _random_vector(PI)
		adapter.add_child(body)
		_bodies.append(body)
		entities.append(adapter.spawn(i, body.transform))


func step() -> void:
	_tick += 1
	for i in range(_tick % TICKS_BETWEEN_TOSSES, _bodies.size(), TICKS_BETWEEN_TOSSES):
		_bodies[i].linear_velocity = _random_vector(4.0) + Vector3.UP * 11.0
		_bodies[i].angular_velocity = _random_vector(5.0)
	for i in _bodies.size():
		entities[i].transform = _bodies[i].transform


func _add_shape(body: PhysicsBody3D, shape: Shape3D) -> void:
	var collider := CollisionShape3D.new()
	collider.shape = shape
	body.add_child(collider)


func _random_vector(limit: float) -> Vector3:
	return Vector3(
		_rng.randf_range(-limit, limit),
		_rng.randf_range(-limit, limit),
		_rng.randf_range(-limit, limit)
	)
