extends PhysicsTrial
## Drives alone at full throttle, weaving, with a jump off a ramp every 50 m.


func _ready() -> void:
	for ramp in 36:
		BenchCourse.add_block(self, Vector2(30 + 50 * ramp, 0), Vector2(10, 1), deg_to_rad(8))


func _steer() -> void:
	controls.move.x = 1.0
	if chance(4.0):
		steer_toward(Vector3(pawn.position.x + 40, 0, random.randf_range(-10, 10)))
		controls.move.y *= 0.15
