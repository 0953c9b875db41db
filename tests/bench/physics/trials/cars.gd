extends PhysicsTrial
## Four cars that hunt each other. Each driver decides five times a second.

const TOUCHING_TICKS := 30

var _prey := 0
var _backs_until := 0
var _last_touch := {}


func _spawn_pawn(seat_number: int, id: int) -> Node3D:
	var turn := Basis(Vector3.UP, seat_number * TAU / 4.0)
	var place := Transform3D(turn, turn * Vector3(1, 1, -8))
	var car: RigidBody3D = world.spawn(CAR, id, place, self)
	car.contact_monitor = true
	car.max_contacts_reported = 4
	car.body_entered.connect(_on_touched.bind(car))
	return car


func _steer() -> void:
	if not chance(5.0):
		return
	if _prey == seat or random.randf() < 0.05:
		_prey = (seat + random.randi_range(1, 3)) % 4
	var speed := (pawn as RigidBody3D).linear_velocity.length()
	var now := Time.get_ticks_msec()
	if speed < 0.5 and now > _backs_until + 1500:
		_backs_until = now + 1000
	steer_toward(pawns[_prey].position)
	controls.move.x = 1.0 if speed < 10.0 else 0.0
	if now < _backs_until:
		controls.move = Vector2(-1.0, -controls.move.y)


func _on_touched(other: Node, car: Node) -> void:
	if other is VehicleBody3D and other.get_index() > car.get_index():
		if world.tick > _last_touch.get([car, other], 0) + TOUCHING_TICKS:
			result.collisions = result.get("collisions", 0) + 1
		_last_touch[[car, other]] = world.tick
