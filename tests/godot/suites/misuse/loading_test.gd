extends WorldTestCase
## What games do on other threads with any node works with Tandem's too.

const Surface := preload("res://suites/api/surface.gd")

const FIXED_FPS := 60
const RELEASE := true
const EVERY_NODE := "res://suites/api/every_node.tscn"
const WAITING := "A thread is waiting to free a Tandem"
const PAWN := "res://suites/misuse/pawn.tscn"


class Worker:
	extends Node3D

	var seen := []

	func _physics_process(_delta):
		$Hitbox.radius += 0.01
		$Replica.priority = 2.0
		$Replica.teleport()
		position.x += 1.0
		seen = [Thread.is_main_thread(), $Replica.owner_peer, $Input.is_local()]


func before_each():
	super()
	# Debian's release template says this of any Control in a container, also without Tandem.
	if not OS.is_debug_build():
		allow_error("Attempt to disconnect a nonexistent connection")


func test_every_node_and_resource_is_made_set_up_and_freed_on_a_thread():
	var types := Surface.classes().filter(_is_made_by_scenes)
	assert_true(types.size() >= 18)
	for type in types:
		assert_eq(on_a_thread(_copy_properties.bind(type)), type)


func test_a_scene_from_a_thread_replicates():
	var scene: PackedScene = await load_threaded(PAWN)
	var client := await join()
	var make := func():
		var made := scene.instantiate()
		made.get_node("TandemReplica").owner_peer = 2
		made.get_node("TandemReplica").set_visible_to(2, true)
		made.health = 7
		return made
	var pawn: Node = on_a_thread(make)
	server.add_child(pawn)
	var copy := await arrival(client, pawn)
	assert_eq([copy.health, world_of(client).is_owner(copy)], [7, true])


func test_a_schema_loads_on_a_thread_and_many_use_it():
	var schema: TandemSchema = await load_threaded("res://suites/objects/test.dc", 20.0, true)
	var results := []
	results.resize(200)
	var pack_one := func(index):
		var bytes := schema.pack_field("Thing", "count", [index])
		results[index] = TandemDatagram.from_bytes(bytes).get_uint32()
	WorkerThreadPool.wait_for_group_task_completion(WorkerThreadPool.add_group_task(pack_one, 200))
	assert_eq(results, range(200))


func test_a_handler_may_wait_for_a_thread_that_instantiates():
	var made := []
	var make := func(_tick): made.append(on_a_thread(load(EVERY_NODE).instantiate))
	world.ticked.connect(make, CONNECT_ONE_SHOT)
	await until(func(): return made)
	assert_eq(made[0].get_node("Pawn/Replica").priority, 2.5)
	on_a_thread(made[0].free)


func test_a_level_that_has_been_played_is_saved_and_freed_on_a_thread():
	waits_on_the_clock = true
	var client := await join()
	for _round in 5:
		var level := build(Node.new(), {name = "Level"})
		server.add_child(level)
		client.add_child(build(Node.new(), {name = "Level"}))
		for i in 50:
			world.spawn(load(PAWN), 1, null, level)
		await until(func(): return client.get_node("Level").get_child_count() == 50)
		server.remove_child(level)
		var finish := func():
			var copy := level.get_child(0).duplicate()
			var listed: PackedStringArray = copy.get_node("TandemReplica").properties
			copy.free()
			level.free()
			return listed
		var thread := Thread.new()
		thread.start(finish)
		await until(func(): return not thread.is_alive())
		assert_eq(thread.wait_to_finish(), PackedStringArray(["health"]))
		await until(func(): return client.get_node("Level").get_child_count() == 0)
		client.get_node("Level").free()
	assert_eq(world.get_traffic(), [])


func test_a_handler_that_waits_for_a_thread_cannot_lend_it_a_played_node():
	var pawn := world.spawn(load(PAWN))
	var part: TandemReplica = pawn.get_node("TandemReplica")
	server.remove_child(pawn)
	expect_error("TandemReplica.set_owner_peer() can only be called from the main thread")
	on_a_thread(func(): part.owner_peer = 2)
	assert_eq(on_a_thread(func(): return part.owner_peer), 1)
	var use := func(): part.priority = 3.0
	expect_error("TandemReplica.set_priority() can only be called from the main thread")
	world.ticked.connect(func(_tick): on_a_thread(use), CONNECT_ONE_SHOT)
	await ticks(3)
	assert_eq(part.priority, 1.0)
	on_a_thread(use)
	assert_eq(part.priority, 3.0)
	pawn.free()


func test_a_thread_frees_a_played_node_only_once_the_handler_has_returned():
	waits_on_the_clock = true
	var pawn := world.spawn(load(PAWN))
	var ids := [pawn.get_instance_id(), pawn.get_node("TandemReplica").get_instance_id()]
	server.remove_child(pawn)
	var thread := Thread.new()
	var alive := []
	allow_error(WAITING)
	var linger := func(_tick):
		thread.start(func(): pawn.free())
		while thread.is_alive() and error_count(WAITING) == 0:
			OS.delay_msec(10)
		alive.assign(ids.map(is_instance_id_valid))
	world.ticked.connect(linger, CONNECT_ONE_SHOT)
	await until(func(): return alive and not thread.is_alive())
	thread.wait_to_finish()
	assert_eq([alive, error_count(WAITING) > 0], [[true, true], true])
	assert_eq(ids.map(is_instance_id_valid), [false, false])


func test_a_thread_may_ask_of_a_node_whose_ancestors_are_being_freed():
	var hitbox := TandemHitbox3D.new()
	hitbox.radius = 2.0
	var stop := Semaphore.new()
	var ask := func():
		var radii := {}
		while not stop.try_wait():
			radii[hitbox.radius] = true
		radii[hitbox.radius] = true
		# What a refused call returns.
		radii.erase(0.0)
		return radii.keys()
	Engine.print_error_messages = false
	var thread := Thread.new()
	thread.start(ask)
	for _round in 300:
		var top := Node.new()
		var bottom := top
		for _depth in 50:
			bottom.add_child(Node.new())
			bottom = bottom.get_child(0)
		bottom.add_child(hitbox)
		server.add_child(top)
		bottom.remove_child(hitbox)
		top.free()
	stop.post()
	assert_eq(thread.wait_to_finish(), [2.0])
	Engine.print_error_messages = true
	hitbox.free()


func test_a_sub_thread_group_uses_its_own_nodes():
	var client := await join()
	var parts := [
		build(TandemReplica.new(), {name = "Replica", auto_spawn = false}),
		build(TandemHitbox3D.new(), {name = "Hitbox"}),
		build(TandemInput.new(), {name = "Input"}),
	]
	var settings := {process_thread_group = PROCESS_THREAD_GROUP_SUB_THREAD}
	var scene := pack(build(Worker.new(), settings, parts))
	var workers := range(4).map(func(_i): return scene.instantiate())
	for worker in workers:
		server.add_child(worker, true)
		client.add_child(build(Node3D.new(), {name = worker.name}, [replica({auto_spawn = false})]))
	await until(func(): return client.get_children().all(func(copy): return copy.position.x > 30))
	for worker in workers:
		assert_eq(worker.seen, [false, 1, true])
		assert_true(worker.get_node("Hitbox").radius > 0.8)


func on_a_thread(work: Callable) -> Variant:
	var thread := Thread.new()
	thread.start(work)
	return thread.wait_to_finish()


func _is_made_by_scenes(type: String) -> bool:
	var native := Surface.native_class(type)
	return ClassDB.is_parent_class(native, "Node") or ClassDB.is_parent_class(native, "Resource")


func _copy_properties(type: String) -> String:
	var object := Surface.make(type)
	for property in Surface.properties(type):
		if property.usage & PROPERTY_USAGE_STORAGE:
			object.set(property.name, object.get(property.name))
	var made := Surface.class_of(object)
	if object is Node:
		object.free()
	return made
