class_name PhysicsTrial
extends BenchTrial
## A measurement between a server and several clients, each of which plays and measures.
##
## Each side notes, by tick, where [method _place] is as that tick is first simulated.

const BALL := preload("res://physics/ball.tscn")
const CAR := preload("res://physics/car.tscn")
const CRATE := preload("res://physics/crate.tscn")
const WALKER := preload("res://physics/walker.tscn")

## By seat. A client has those that have arrived.
var pawns: Array[Node3D] = []
## On a client.
var seat := 0
var controls: BenchControls
## What else this side has measured.
var result := {}

var _paths := {}
var _playing := 0


func _init() -> void:
	BenchCourse.add_block(self, Vector2(0, -0.5), Vector2(4000, 1))


func run_server() -> Dictionary:
	random.seed = 1
	while multiplayer.get_peers().size() < config.clients:
		await multiplayer.peer_connected
	_populate()
	for id in multiplayer.get_peers():
		pawns.append(_spawn_pawn(pawns.size(), id))
	_seat.rpc(pawns.map(world.get_net_id))
	await began
	world.ticked.connect(_note_places.bind(range(pawns.size())))
	_playing = config.clients
	world.ticked.connect(_on_server_tick)
	while _playing > 0:
		await ended
		_playing -= 1
	return result.merged({paths = _paths})


func run_client() -> Dictionary:
	await began
	random.seed = 2 + seat
	await seconds(WARMUP_SECONDS)
	_begin.rpc_id(1)
	var before := world.get_prediction_stats(pawn)
	world.ticked.connect(_note_places.bind([seat]))
	world.ticked.connect(_on_client_tick)
	controls.gathering.connect(_steer)
	get_tree().process_frame.connect(_count_bytes)
	await seconds(config.seconds)
	var measured := result.merged(gains(before, world.get_prediction_stats(pawn)))
	_end.rpc_id(1)
	var is_replay := world.get_physics_mode(pawn) == TandemWorld.PHYSICS_REPLAY
	return measured.merged({seat = seat, paths = _paths, is_replay = is_replay})


## Whether something that happens this often a second does so in this frame.
func chance(rate: float) -> bool:
	return random.randf() < rate * get_process_delta_time()


## Turns a car's wheel toward a point, as far as keys would.
func steer_toward(target: Vector3) -> void:
	var ahead := pawn.to_local(target)
	var angle := atan2(ahead.x, ahead.z)
	controls.move.y = signf(angle) if absf(angle) > 0.15 else 0.0


func _spawn_pawn(_seat_number: int, id: int) -> Node3D:
	return world.spawn(CAR, id, Vector3(0, 1, 0), self)


func _place(seat_number: int) -> Vector3:
	return pawns[seat_number].position


## On a client, in each frame.
func _steer() -> void:
	pass


func _on_client_tick(_tick: int) -> void:
	pass


func _on_server_tick(_tick: int) -> void:
	pass


func _count_bytes() -> void:
	var stats := TandemMultiplayer.of(self).session.get_stats()
	result.received = result.get("received", 0) + stats.bytes_received


func _note_places(tick: int, seats: Array) -> void:
	for seat_number: int in seats:
		var place := _place(seat_number)
		_paths.get_or_add(seat_number, {})[tick] = [place.x, place.y, place.z]


@rpc("reliable")
func _seat(ids: Array) -> void:
	for id: int in ids:
		while not world.get_node_by_net_id(id):
			await get_tree().process_frame
		pawns.append(world.get_node_by_net_id(id))
		if world.is_owner(pawns[-1]):
			seat = pawns.size() - 1
	pawn = pawns[seat]
	controls = pawn.get_node("Controls")
	began.emit()
