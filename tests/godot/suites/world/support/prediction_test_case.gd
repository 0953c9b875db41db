class_name PredictionTestCase
extends WorldTestCase
## A predicted runner and a course, in 3D or 2D. Lengths are given in metres, with y up.

const Controls := preload("player_input.gd")
const Runner2D := preload("runner_2d.gd")
const Runner3D := preload("runner_3d.gd")
const PIXELS := 50.0

var flat := false
var client: Node
## The runner on the server, and on its owner.
var runner: Node
var own: Node


func at(x: float, y: float) -> Variant:
	return Vector2(x, -y) * PIXELS if flat else Vector3(x, y, 0)


func block(body: Node, x: float, y: float, width: float, height: float, tilt := 0.0) -> Node:
	var shape: Node = CollisionShape2D.new() if flat else CollisionShape3D.new()
	shape.shape = RectangleShape2D.new() if flat else BoxShape3D.new()
	shape.shape.size = Vector2(width, height) * PIXELS if flat else Vector3(width, height, 40)
	return build(
		body, {position = at(x, y), rotation = -tilt if flat else Vector3(0, 0, tilt)}, [shape]
	)


func ground(x: float, y: float, width: float, height: float, tilt := 0.0) -> Node:
	return block(StaticBody2D.new() if flat else StaticBody3D.new(), x, y, width, height, tilt)


## A floor between two walls, with a ramp and a flight of low steps.
func add_course(branch: Node) -> void:
	var parts := [ground(0, -0.5, 60, 1), ground(-14, 5, 1, 10), ground(14, 5, 1, 10)]
	parts.append(ground(7, 0.5, 8, 1, 0.35))
	for step in 5:
		parts.append(ground(-9 - step * 0.5, step * 0.1, 10 - step, 0.2))
	branch.add_child(build(Node.new(), {name = "Course"}, parts))


func runner_scene() -> PackedScene:
	var shape: Node = CollisionShape2D.new() if flat else CollisionShape3D.new()
	shape.shape = CapsuleShape2D.new() if flat else CapsuleShape3D.new()
	build_shape(shape.shape)
	var visuals: Array[NodePath] = [^"../Look"]
	var parts := [
		shape,
		build(Node2D.new() if flat else Node3D.new(), {name = "Look"}),
		build(TandemPredictor.new(), {properties = ["ammo", "jumps"], visuals = visuals}),
		build(Controls.new(), {name = "Input", events = ["jump", "fire"]}),
	]
	var body := build(Runner2D.new() if flat else Runner3D.new(), {collision_layer = 2})
	return replicated(body, {properties = ["ammo", "health"]}, parts)


func build_shape(capsule: Resource) -> void:
	capsule.radius = 0.5 * (PIXELS if flat else 1.0)
	capsule.height = 2.0 * (PIXELS if flat else 1.0)


## Joins a client, gives it a runner, and waits until its prediction has settled.
func start(link: Dictionary, x := 0.0, y := 1.1) -> void:
	client = add_branch("Client")
	for branch in [server, client]:
		add_course(branch)
	await join(link, client)
	runner = world.spawn(runner_scene(), id_of(client), at(x, y))
	own = await arrival(client, runner)
	await seconds(2)


func stats() -> Dictionary:
	return world_of(client).get_prediction_stats(own)


## Makes the owner run to and fro, turn and jump at random.
func run_about() -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 4
	own.get_node("Input").pilot = func(input):
		if random.randf() < 0.012 or input.move == Vector2.ZERO:
			input.move = Vector2(1 if input.move.x < 0 else -1, 0)
		input.yaw = sin(Engine.get_physics_frames() * 0.05) * 0.4
		input.jump = random.randf() < 0.02
