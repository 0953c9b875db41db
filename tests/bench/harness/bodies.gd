class_name BenchBodies
extends BenchWorkload
## Boxes and balls that the engine simulates as rigid bodies on the server.
##
## The entities copy their poses, so that every adapter replicates this motion exactly as it does
## the swarm's.

var _rng := RandomNumberGenerator.new()
var _bodies: Array[RigidBody3D] = []


func step() -> void:
	for i in _bodies.size():
		entities[i].transform = _bodies[i].transform


func _add_body(adapter: BenchAdapter, shape: Shape3D, at: Vector3) -> RigidBody3D:
	var body := RigidBody3D.new()
	_add_shape(body, shape)
	body.position = at
	body.rotation = _random_vector(PI)
	adapter.add_child(body)
	entities.append(adapter.spawn(_bodies.size(), body.transform))
	_bodies.append(body)
	return body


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
