@tool
class_name Block
extends StaticBody3D
## A solid box of the level.

const LAYER := 1

@export var material: Material:
	set(value):
		material = value
		_mesh.material = value
@export var size := Vector3.ONE:
	set(value):
		size = value
		_mesh.size = value
		_shape.size = value

var _mesh := BoxMesh.new()
var _shape := BoxShape3D.new()


func _init() -> void:
	var visual := MeshInstance3D.new()
	visual.mesh = _mesh
	add_child(visual)
	var collider := CollisionShape3D.new()
	collider.shape = _shape
	add_child(collider)
