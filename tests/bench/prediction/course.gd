class_name BenchCourse
extends RefCounted
## The static geometry of the trials. It runs along X, and its floor is at height 0.

const WIDTH := 200.0
## The ramps and the steps end before this distance from the middle.
const REACH := 13.0


static func add_floor(parent: Node) -> void:
	add_block(parent, Vector2(0, -0.5), Vector2(WIDTH, 1))


## A hill of two 20° ramps on one side, and five 10 cm steps up and down on the other.
static func add_obstacles(parent: Node) -> void:
	for side: float in [-1.0, 1.0]:
		var tilt := -side * deg_to_rad(20)
		var top_centre := Vector2(7 + side * 2.5 * cos(tilt), 2.5 * absf(sin(tilt)))
		add_block(parent, top_centre + Vector2(0, -0.5).rotated(tilt), Vector2(5, 1), tilt)
	for step in 5:
		add_block(parent, Vector2(-7, 0.1 * step), Vector2(10 - 2 * step, 0.2))


static func add_block(parent: Node, centre: Vector2, size: Vector2, tilt := 0.0) -> void:
	var box := BoxShape3D.new()
	box.size = Vector3(size.x, size.y, WIDTH)
	var shape := CollisionShape3D.new()
	shape.shape = box
	var body := StaticBody3D.new()
	body.position = Vector3(centre.x, centre.y, 0)
	body.rotation.z = tilt
	body.add_child(shape)
	parent.add_child(body)
