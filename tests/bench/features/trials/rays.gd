extends BenchFeature
## 200 rays a tick on the server, each at one of `count` spheres that stand on a grid. Stock Godot
## has them as bodies.

const RAYS := 200

## Whether they are cast into the world as the client saw it.
var is_rewound := false

var _targets := PackedVector3Array()
var _hits: int = 0


func prepare() -> void:
	var sphere := SphereShape3D.new()
	for i in count if is_server else 0:
		var target := Node3D.new() if is_tandem else StaticBody3D.new()
		target.position = Vector3(i % 40, 0, floorf(i / 40.0)) * 3.0
		_targets.append(target.position)
		if is_tandem:
			target.add_child(TandemHitbox3D.new())
		else:
			var shape := CollisionShape3D.new()
			shape.shape = sphere
			target.add_child(shape)
		add_child(target)


func populate() -> void:
	if is_tandem and is_rewound and not is_server:
		world.set_input([1])


func is_prepared() -> bool:
	var needs_view := is_tandem and is_rewound and is_server
	return not needs_view or world.get_view_time(_shooter()) < world.tick


func act(tick: int) -> void:
	if not is_server:
		return
	var own_world := world if is_tandem else null
	var space := get_viewport().find_world_3d().direct_space_state
	var query := PhysicsRayQueryParameters3D.new()
	var shooter := _shooter()
	var direction := Vector3(0.6, -0.48, 0.64)
	for i in RAYS:
		var origin := _targets[(tick * RAYS + i) * 7 % count] - direction * 20.0
		if is_tandem:
			_hits += int(not own_world.raycast_past(origin, direction, 50.0, shooter).is_empty())
		else:
			query.from = origin
			query.to = origin + direction * 50.0
			_hits += int(not space.intersect_ray(query).is_empty())


func is_done() -> bool:
	return not is_server or _hits == operations()


func _shooter() -> int:
	return multiplayer.get_peers()[0] if is_rewound else 0


func operations() -> int:
	return RAYS * ticks
