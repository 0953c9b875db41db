extends PhysicsTrial
## Runs and jumps alone, to and fro over ramps and steps.


func _ready() -> void:
	BenchCourse.add_obstacles(self)


func _spawn_pawn(_seat_number: int, id: int) -> Node3D:
	return world.spawn(WALKER, id, Vector3(0, 1.1, 0), self)


func _steer() -> void:
	controls.jump = chance(0.7)
	var is_leaving := pawn.position.x * controls.move.x > BenchCourse.REACH
	if is_leaving or controls.move.x == 0 or chance(0.15):
		controls.move = Vector2(-1.0 if controls.move.x > 0 else 1.0, random.randf_range(-0.3, 0.3))
