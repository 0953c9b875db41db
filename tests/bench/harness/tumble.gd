class_name BenchTumble
extends BenchBodies
## Bodies that fall into a pit and collide, each tossed up again every few seconds.

const HALF_SIDE := 15.0
const TICKS_BETWEEN_TOSSES := 120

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
		var at := _random_vector(HALF_SIDE - 1.0) + Vector3.UP * HALF_SIDE
		_add_body(adapter, shapes[i % shapes.size()], at)


func step() -> void:
	_tick += 1
	for i in range(_tick % TICKS_BETWEEN_TOSSES, _bodies.size(), TICKS_BETWEEN_TOSSES):
		_bodies[i].linear_velocity = _random_vector(4.0) + Vector3.UP * 11.0
		_bodies[i].angular_velocity = _random_vector(5.0)
	super()
