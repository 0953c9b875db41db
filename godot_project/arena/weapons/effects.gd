class_name Effects
extends Node3D
## Shapes that glow and fade. Each peer makes its own; none is replicated.
##
## This node has a TandemReplica only so that its calls skip a peer that is still loading.

# Making a mesh costs far more than the rest of a shot, so all are these two, scaled.
var _beam := BoxMesh.new()
var _ball := SphereMesh.new()


func tracer(from: Vector3, to: Vector3, colour: Color) -> void:
	var line := to - from
	if line.is_zero_approx():
		return
	var along := Basis(Quaternion(Vector3.UP, line.normalized()))
	along = along.scaled_local(Vector3(0.025, line.length(), 0.025))
	fade(_beam, Transform3D(along, from + line / 2), colour.lightened(0.4), 0.2)
	fade(_ball, Transform3D(Basis.from_scale(Vector3.ONE * 0.24), to), Color.LIGHT_YELLOW, 0.25)


@rpc("authority", "call_local", "unreliable")
func blast(at: Vector3, radius: float) -> void:
	var ball := fade(_ball, Transform3D(Basis(), at), Color(1, 0.55, 0.15, 0.8), 0.4)
	var size := Vector3.ONE * radius * 1.4
	ball.create_tween().tween_property(ball, "scale", size, 0.15).from(size * 0.2)


func fade(mesh: Mesh, at: Transform3D, colour: Color, seconds: float) -> MeshInstance3D:
	var material := StandardMaterial3D.new()
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	material.albedo_color = colour
	var shape := MeshInstance3D.new()
	shape.mesh = mesh
	shape.material_override = material
	shape.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	shape.transform = at
	add_child(shape)
	var tween := shape.create_tween()
	tween.tween_property(material, "albedo_color:a", 0.0, seconds).set_trans(Tween.TRANS_QUAD)
	tween.tween_callback(shape.queue_free)
	return shape
