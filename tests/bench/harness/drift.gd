class_name BenchDrift
extends BenchBodies
## Weightless bodies, 2 m across, that spin and bounce off each other and the inside of a sphere.

const RADIUS := 31.5
const MIN_SPEED := 1.0
const MAX_SPEED := 4.0
const MAX_SPIN := deg_to_rad(45.0)


func _init(adapter: BenchAdapter, count: int, rng_seed: int) -> void:
	_rng.seed = rng_seed
	var box := BoxShape3D.new()
	box.size = Vector3.ONE * 2.0
	var ball := SphereShape3D.new()
	ball.radius = 1.0
	var shapes: Array[Shape3D] = [box, ball]
	var material := PhysicsMaterial.new()
	material.bounce = 1.0
	for i in count:
		var at := _random_direction() * RADIUS * pow(_rng.randf(), 1.0 / 3.0)
		var body := _add_body(adapter, shapes[i % shapes.size()], at)
		body.physics_material_override = material
		body.gravity_scale = 0.0
		body.can_sleep = false
		body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
		body.angular_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
		body.linear_velocity = _random_direction() * _rng.randf_range(MIN_SPEED, MAX_SPEED)
		body.angular_velocity = _random_direction() * _rng.randf_range(0.0, MAX_SPIN)


func step() -> void:
	for body in _bodies:
		var velocity := body.linear_velocity
		if body.position.length() > RADIUS and velocity.dot(body.position) > 0.0:
			velocity = velocity.bounce(body.position.normalized())
		# A collision may leave it faster or slower than the scene allows.
		body.linear_velocity = (
			velocity.normalized() * clampf(velocity.length(), MIN_SPEED, MAX_SPEED)
		)
		body.angular_velocity = body.angular_velocity.limit_length(MAX_SPIN)
	super()


func _random_direction() -> Vector3:
	return Vector3(_rng.randfn(), _rng.randfn(), _rng.randfn()).normalized()
