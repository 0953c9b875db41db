class_name GroupTestCase
extends PredictionTestCase
## Bodies that are predicted together, on a wide floor. A subclass turns [member forecast] on.

const NEARBY := {prediction = TandemReplica.PREDICT_NEARBY}
const REPLAY_SETTING := "tandem/physics/replay"

var forecast := false


func before_each() -> void:
	super()
	ProjectSettings.set_setting(REPLAY_SETTING, not forecast)
	after(func(): ProjectSettings.set_setting(REPLAY_SETTING, true))


## The bound for this suite's mode.
func by_mode(replayed: float, forecasted: float) -> float:
	return forecasted if world.get_physics_mode() == TandemWorld.PHYSICS_FORECAST else replayed


func metres(length: float) -> float:
	return length / PIXELS if flat else length


func add_floor(branch: Node, more := Callable()) -> void:
	var parts: Array = [ground(0, -0.5, 1000, 1)] + (more.call() if more else [])
	branch.add_child(build(Node.new(), {name = "Level"}, parts))


## Joins a client, and gives the server its floor too if this is the first. [param more] returns the
## rest of the level.
func enter(link: Dictionary, more := Callable()) -> Node:
	var branch := add_branch("Client")
	if not client:
		client = branch
		add_floor(server, more)
	add_floor(branch, more)
	return await join(link, branch)


func collider(shape_2d: Shape2D, shape_3d: Shape3D) -> Node:
	if flat:
		return build(CollisionShape2D.new(), {shape = shape_2d})
	return build(CollisionShape3D.new(), {shape = shape_3d})


func look() -> Node:
	return build(Node2D.new() if flat else Node3D.new(), {name = "Look"})


func driven(body: Node, settings: Dictionary, parts: Array, properties := []) -> PackedScene:
	var visuals: Array[NodePath] = [^"../Look"]
	var predictor := build(TandemPredictor.new(), {properties = properties, visuals = visuals})
	var input := build(Controls.new(), {name = "Input", events = ["jump", "fire"]})
	return replicated(body, settings, parts + [look(), predictor, input])


func ball_scene(settings := {}, more := []) -> PackedScene:
	var body: Node = (preload("ball_2d.gd") if flat else preload("ball_3d.gd")).new()
	var circle := CircleShape2D.new()
	circle.radius = 0.5 * PIXELS
	var parts := [collider(circle, SphereShape3D.new())] + more
	return driven(body, settings, parts, ["jumps", "secret"])


func crate_scene(settings := NEARBY, properties := {}) -> PackedScene:
	var square := RectangleShape2D.new()
	square.size = Vector2.ONE * PIXELS
	var body := build(RigidBody2D.new() if flat else RigidBody3D.new(), properties)
	return replicated(body, settings, [collider(square, BoxShape3D.new()), look()])


func pusher_scene(settings := {}, more := []) -> PackedScene:
	var body: Node = (preload("pusher_2d.gd") if flat else preload("pusher_3d.gd")).new()
	var shape := collider(CapsuleShape2D.new(), CapsuleShape3D.new())
	build_shape(shape.shape)
	return driven(body, settings, [shape] + more)


## It drives along x.
func car_scene(settings := {}) -> PackedScene:
	var box := BoxShape3D.new()
	box.size = Vector3(1.8, 0.5, 3.6)
	var parts := [collider(null, box)]
	for corner in [Vector2(-1, -1), Vector2(-1, 1), Vector2(1, -1), Vector2(1, 1)]:
		var wheel := {
			position = Vector3(corner.x * 0.9, -0.1, corner.y * 1.3),
			use_as_traction = true,
			use_as_steering = corner.y > 0,
			wheel_radius = 0.4,
			wheel_rest_length = 0.25,
			suspension_stiffness = 50.0,
			suspension_max_force = 20000.0,
			damping_compression = 2.0,
			damping_relaxation = 3.0,
		}
		parts.append(build(VehicleWheel3D.new(), wheel))
	var body := build(preload("car.gd").new(), {mass = 800.0, rotation = Vector3(0, PI / 2, 0)})
	return driven(body, settings, parts)


## Spawns an object for a client, and returns it on the server and on that client.
func give(branch: Node, scene: PackedScene, x: float, y: float) -> Array:
	var node := world.spawn(scene, id_of(branch), at(x, y))
	return [node, await arrival(branch, node)]


## The same for the first client's [member runner] and [member own], once those have settled.
func play(scene: PackedScene, x := 0.0, y := 1.0) -> void:
	var both := await give(client, scene, x, y)
	runner = both[0]
	own = both[1]
	await seconds(2)


func steer(node: Node, x: float, y := 0.0) -> void:
	node.get_node("Input").move = Vector2(x, y)


func is_predicted(copy: Node) -> bool:
	return not copy.freeze


## From now on, notes where a node is as each tick is first simulated.
func track(node: Node) -> Dictionary:
	var path := {}
	var tracked: WeakRef = weakref(node)
	world_of(node).ticked.connect(
		func(tick):
			if tracked.get_ref():
				path[tick] = tracked.get_ref().position
	)
	return path


## The distances in metres between two tracks, by tick.
func errors(ours: Dictionary, theirs: Dictionary) -> Dictionary:
	var found := {}
	for tick in ours:
		if tick in theirs:
			found[tick] = metres(ours[tick].distance_to(theirs[tick]))
	return found


## From now on, notes where each frame draws a node.
func film(node: Node) -> Array:
	var frames_shown := []
	var note := func(): frames_shown.append(node.get_node("Look").global_transform)
	get_tree().process_frame.connect(note)
	after(func(): get_tree().process_frame.disconnect(note))
	return frames_shown


## In metres.
func longest_move(transforms: Array) -> float:
	var longest := 0.0
	for index in range(1, transforms.size()):
		longest = maxf(longest, transforms[index].origin.distance_to(transforms[index - 1].origin))
	return metres(longest)
