extends TestCase
## Each of these wants a process in which the stepping has not been tried yet.

const BoundServer := preload("bound_server.gd")

@onready var world := TandemMultiplayer.of(self).world


func run(what):
	return await call(what)


func add_faller(parent, flat):
	var body = RigidBody2D.new() if flat else RigidBody3D.new()
	var collider = CollisionShape2D.new() if flat else CollisionShape3D.new()
	collider.shape = CircleShape2D.new() if flat else SphereShape3D.new()
	body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
	body.add_child(collider)
	parent.add_child(body)
	return body


## The mode before and after the trial, and whether bodies in two worlds fell evenly throughout.
func fall_beside_the_trial():
	var viewport := SubViewport.new()
	viewport.own_world_3d = true
	add_child(viewport)
	var bodies := []
	for parent in [self, viewport]:
		bodies += [add_faller(parent, true), add_faller(parent, false)]
	await ticks(3)
	var before := world.get_physics_mode()
	var is_even := true
	for tick in 4:
		var speeds := bodies.map(func(body): return body.linear_velocity.y)
		await get_tree().physics_frame
		for i in bodies.size():
			var gained: float = bodies[i].linear_velocity.y - speeds[i]
			var expected := (980.0 if bodies[i] is Node2D else -9.8) / 60
			is_even = is_even and absf(gained / expected - 1.0) < 0.01
	return [before, world.get_physics_mode(), is_even]


func modes():
	var nodes := [Node2D.new(), Node3D.new()]
	nodes.map(add_child)
	world.get_physics_mode()
	await ticks(3)
	return {
		"both": world.get_physics_mode(),
		"2d": world.get_physics_mode(nodes[0]),
		"3d": world.get_physics_mode(nodes[1]),
	}


func pause_and_stop():
	get_tree().paused = true
	var seen := [(await modes()).both]
	get_tree().paused = false
	PhysicsServer3D.set_active(false)
	seen.append((await modes()).both)
	PhysicsServer3D.set_active(true)
	Engine.physics_ticks_per_second = 2000
	Engine.max_physics_steps_per_frame = 100
	await ticks(310)
	return seen + [world.get_physics_mode()]


## The 2D server gets a step that is right, and the 3D one a step that is twice too long.
func bound_steps():
	var servers := ["PhysicsServer2D", "PhysicsServer3D"].map(Engine.get_singleton)
	for server in servers:
		server.set_script(BoundServer)
	servers[1].pace = 2.0
	await ticks(3)
	var seen := {"unasked": servers[0].steps + servers[1].steps}
	seen.merge(await modes())
	seen.asked = servers[0].steps
	for server in servers:
		server.set_script(null)
	return seen
