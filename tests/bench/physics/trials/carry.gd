extends PhysicsTrial
## The first player runs in circles beside the second, and each second takes a crate or throws it.

const CARRIER := preload("res://physics/carrier.tscn")
const FLIGHT_SECONDS := 0.6

var _flight := INF
var _drawn := Vector3.ZERO


func _populate() -> void:
	world.spawn(CRATE, 1, Vector3(2, 0.5, 0), self)


func _spawn_pawn(seat_number: int, id: int) -> Node3D:
	return world.spawn(CARRIER, id, Vector3(0, 1.1, -6 * seat_number), self)


func _steer() -> void:
	if seat == 0:
		controls.move = Vector2.from_angle(world.tick / 30.0)


func _on_client_tick(tick: int) -> void:
	if seat == 0 and tick % 60 == 0:
		controls.fire = true


func _process(delta: float) -> void:
	var crate: RigidBody3D = get_node_or_null("Crate")
	if not crate or pawns.is_empty():
		return
	var drawn: Vector3 = crate.get_node("Look").global_position
	var hand: Node3D = world.get_socket(crate)
	_flight = 0.0 if hand else _flight + delta
	if hand:
		result.gap = maxf(result.get("gap", 0.0), drawn.distance_to(hand.global_position))
	elif _flight < FLIGHT_SECONDS and world.is_owner(pawns[0]):
		var jumps: Array = result.get_or_add("jumps", [])
		if _flight == delta:
			jumps.append(0.0)
		jumps[-1] = maxf(jumps[-1], _unexplained(drawn - _drawn, crate, delta))
	_drawn = drawn


## How far a frame's move is from any mix of the hand's velocity and the crate's own.
func _unexplained(move: Vector3, crate: RigidBody3D, delta: float) -> float:
	var carried := (pawns[0] as CharacterBody3D).velocity * delta
	var flown := crate.linear_velocity * delta
	return move.distance_to(Geometry3D.get_closest_point_to_segment(move, carried, flown))
