extends WorldTestCase
## A server that is large enough to end its ticks on another thread, while its scripts carry on.

const FIXED_FPS := 60
const TIMEOUT := 180.0
const LINUX_ONLY := true
const OBJECTS := 4500

var clients := []
var swarm := []


class Messenger:
	extends Node

	var heard := []

	@rpc
	func look_for(path: String) -> void:
		heard.append(get_parent().has_node(path))


func before_each():
	own_worlds = true


func has_sending_thread() -> bool:
	for task in DirAccess.get_directories_at("/proc/self/task"):
		var file := FileAccess.open("/proc/self/task/%s/comm" % task, FileAccess.READ)
		if file and file.get_line() == "tandem-send":
			return true
	return false


func wander(_tick: int) -> void:
	for node in swarm:
		node.position.x += 0.01


func start_large_game() -> void:
	server = host_session()
	world = world_of(server)
	for i in 4:
		clients.append(await join_session())
	for branch in clients + [server]:
		branch.add_child(build(Messenger.new(), {name = "Messenger"}))
	var scene := replicated(Node3D.new())
	for i in OBJECTS:
		swarm.append(world.spawn(scene))
	for client in clients:
		await until(func(): return client.get_child_count() > OBJECTS, 60.0)
	world.ticked.connect(wander)
	await until(func(): return has_sending_thread() or OS.get_processor_count() == 1, 60.0)


func test_all_arrives_in_order_while_scripts_spawn_call_and_kick_between_the_ticks():
	await start_large_game()
	var scene := replicated(Thing.new(), {properties = ["health"]})
	var things := []
	for i in 10:
		# In a tick, so that its spawn is the other thread's to send.
		await get_tree().physics_frame
		var thing := world.spawn(scene)
		things.append(thing)
		thing.health = i
		await get_tree().process_frame
		server.get_node("Messenger").look_for.rpc(String(thing.name))
		thing.by_authority.rpc(i)
		if i == 5:
			server.multiplayer.session.kick(id_of(clients.pop_back()))
	world.ticked.disconnect(wander)

	for client in clients:
		var heard: Array = client.get_node("Messenger").heard
		await until(func(): return heard.size() == things.size(), 60.0)
		assert_eq(heard, things.map(func(_thing): return true))
		for i in things.size():
			var copy := copy_of(client, things[i])
			await until(func(): return not copy.calls.is_empty())
			assert_eq([copy.health, copy.calls], [i, [[1, i]]])
		for node in [swarm[0], swarm[-1]]:
			await agreement(copy_of(client, node), node, "position")

	world.ticked.connect(wander)
	await ticks(5)
	await frames(1)
	server.multiplayer.session.leave()
	await until(func(): return not has_sending_thread(), 60.0)
