extends BenchTrial
## Times the same rays through a walking crowd: rewound, in the present, and by the engine.
##
## The engine's copy of the crowd has a physics world to itself, so that neither sees the other.

const TARGET := preload("res://prediction/target.tscn")
const PLAYERS := 64
const HITBOXES := 16
const RAYS_A_TICK := 100
const LENGTH := 100.0
const HALF_FIELD := 20.0
const SPEED := 6.0

var _players: Array[Node3D] = []
var _bodies: Array[StaticBody3D] = []
var _engine_world := SubViewport.new()
var _origins := PackedVector3Array()
var _directions := PackedVector3Array()
var _queries: Array[PhysicsRayQueryParameters3D] = []
var _is_measuring := false
## By method: microseconds a ray, in each tick.
var _costs: Dictionary[String, Array] = {past = [], present = [], engine = []}
var _counts: Dictionary[String, float] = {rays = 0, hits = 0, agreed = 0, rewound_ticks = 0}


func _physics_process(delta: float) -> void:
	for i in _players.size():
		var player := _players[i]
		player.rotate_y((1.0 if i % 2 else -1.0) * (1.0 + 0.02 * i) * delta)
		player.position -= player.basis.z * SPEED * delta
		_bodies[i].transform = player.transform
		_bodies[i].force_update_transform()
	if _is_measuring:
		_aim()
		# Taking turns at going first shares the cold caches.
		for i in _costs.size():
			var method: String = _costs.keys()[(i + world.tick) % _costs.size()]
			_costs[method].append(_time(method))
		_compare()


func _populate() -> void:
	_engine_world.own_world_3d = true
	add_child(_engine_world)
	BenchCourse.add_floor(self)
	BenchCourse.add_floor(_engine_world)
	for i in PLAYERS:
		var place := Vector3(random.randf_range(-1, 1), 0, random.randf_range(-1, 1)) * HALF_FIELD
		_players.append(world.spawn(TARGET, 1, place, self))
		_bodies.append(StaticBody3D.new())
		for part in HITBOXES:
			_add_part(_players[i], _bodies[i], part)
		_engine_world.add_child(_bodies[i])
	spawn_pawn(TARGET, Vector3.ZERO)


func _serve() -> Dictionary:
	# The client's first input, and with it its view, is right behind its call.
	await seconds(1.0)
	_is_measuring = true
	await ended
	return {costs = _costs, counts = _counts}


func _play() -> Dictionary:
	world.set_input(PackedByteArray([1]))
	await seconds(1.0 + config.seconds)
	return {}


## Spheres, capsules and boxes, in four rows of four that are as tall as a person.
func _add_part(player: Node3D, body: StaticBody3D, part: int) -> void:
	var hitbox := TandemHitbox3D.new()
	hitbox.shape = part % 3
	hitbox.radius = 0.1
	hitbox.height = 0.4
	hitbox.size = Vector3(0.2, 0.3, 0.2)
	hitbox.position = Vector3(0.2 * (part % 4) - 0.3, 0.3 + 0.45 * floori(part / 4.0), 0)
	player.add_child(hitbox)

	var twin := CollisionShape3D.new()
	twin.shape = [SphereShape3D, CapsuleShape3D, BoxShape3D][hitbox.shape].new()
	for property: String in ["radius", "height", "size"]:
		twin.shape.set(property, hitbox.get(property))
	twin.position = hitbox.position
	body.add_child(twin)


## New rays from around the field, each at a point within a metre of a player's chest.
func _aim() -> void:
	_origins.clear()
	_directions.clear()
	_queries.clear()
	for i in RAYS_A_TICK:
		var origin := Vector3(2 * HALF_FIELD, 1.2, 0).rotated(Vector3.UP, random.randf() * TAU)
		var scatter := Vector3(random.randf_range(-1, 1), random.randf_range(1.0, 1.8), 0)
		var direction := origin.direction_to(_players[random.randi() % PLAYERS].transform * scatter)
		_origins.append(origin)
		_directions.append(direction)
		_queries.append(PhysicsRayQueryParameters3D.create(origin, origin + direction * LENGTH))


func _time(method: String) -> float:
	var space := _engine_world.find_world_3d().direct_space_state
	var viewer := peer if method == "past" else 0
	var limit: int = config.rewind_ms
	var ignore := []
	var start := Time.get_ticks_usec()
	if method == "engine":
		for query in _queries:
			space.intersect_ray(query)
	else:
		for i in RAYS_A_TICK:
			world.raycast_past(_origins[i], _directions[i], LENGTH, viewer, ignore, limit)
	return float(Time.get_ticks_usec() - start) / RAYS_A_TICK


## Counts what shows that the shapes are the same, and that the client's view is in the past.
func _compare() -> void:
	var space := _engine_world.find_world_3d().direct_space_state
	for i in RAYS_A_TICK:
		var ours := _players.find(world.raycast_past(_origins[i], _directions[i]).get("collider"))
		var theirs := _bodies.find(space.intersect_ray(_queries[i]).get("collider"))
		_counts.rays += 1
		_counts.hits += int(ours >= 0)
		_counts.agreed += int(ours == theirs)
		_counts.rewound_ticks += world.tick - world.get_view_time(peer)
