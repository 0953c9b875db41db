class_name BenchFlatEntity
extends Node2D
## BenchEntity in 2D. The ground is its plane, and it has no height.

const PIXELS_PER_METRE := 32.0

var health: int = 100


func place(at: Vector3, heading: float) -> void:
	position = Vector2(at.x, at.z) * PIXELS_PER_METRE
	rotation = heading


func pose() -> Transform3D:
	var at := Vector3(position.x, 0.0, position.y) / PIXELS_PER_METRE
	return Transform3D(Basis(Vector3.UP, rotation), at)
