extends NetworkTestCase
## One side of a short game on the default API, with the autoload Keeper. It goes through two
## scenes, the first named by its uid and the second by its path.

const CRATE := "uid://btandemcrate1"
const YARD := "uid://btandemyard11"
const HALL := "res://suites/game/files/hall.tscn"

var session: TandemSession
var world: TandemWorld
var keeper: Node
## The session's loading signals in their order, since the last look.
var heard := []


func run(server_port):
	# Or else the change of scene would free the runner.
	get_tree().current_scene = null
	after(get_tree().unload_current_scene)
	session = multiplayer.session
	world = multiplayer.world
	keeper = get_node("/root/Keeper")
	session.scene_loaded.connect(func(path): heard.append(ResourceUID.ensure_path(path)))
	session.player_loaded.connect(func(peer): heard.append(peer))
	session.all_players_loaded.connect(func(): heard.append("all"))
	if server_port:
		port = server_port
		await follow()
	else:
		await lead()
	return {remapped = FileAccess.file_exists(HALL + ".remap") and not FileAccess.file_exists(HALL)}


func lead():
	host_session(self)
	parent.post("port", port)
	await both_are_loaded()
	var pet := world.spawn(load(CRATE), 1, null, keeper)
	await parent.receive("has the pet")

	assert_eq(session.change_scene(YARD), OK)
	var yard := await loading(ResourceUID.ensure_path(YARD))
	yard.get_node("Placed").health = 1
	yard.get_node("Doomed").queue_free()
	world.spawn(load(CRATE), 1, Vector3(1, 2, 3), null, {health = 2})
	var added: Node = load(CRATE).instantiate()
	added.name = "Added"
	added.health = 3
	yard.add_child(added)
	await parent.receive("has the yard")

	assert_eq(session.change_scene(HALL), OK)
	await loading(HALL)
	keeper.health = 4
	pet.health = 5
	await until(func(): return session.get_client_count() == 0, 60.0)


func follow():
	await join_session(self)
	await both_are_loaded()
	await until(keeper.has_node.bind("Crate"))
	var pet := keeper.get_node("Crate")
	var ids := [keeper, pet].map(world.get_net_id)
	parent.post("has the pet")

	var yard := await loading(ResourceUID.ensure_path(YARD))
	await until(func(): return healths(yard) == {Placed = 1, Crate = 2, Added = 3})
	var crate := yard.get_node("Crate")
	assert_near(crate.position, Vector3(1, 2, 3), 0.001)
	var crate_id := world.get_net_id(crate)
	parent.post("has the yard")

	var hall := await loading(HALL)
	await until(func(): return healths(hall).size() == 2)
	assert_true(world.is_owner(hall.get_node(str(multiplayer.get_unique_id()))))
	assert_eq(world.get_node_by_net_id(crate_id), null)
	assert_false(get_tree().root.has_node("Yard"))
	await until(func(): return keeper.health == 4 and pet.health == 5)
	assert_eq([keeper, pet].map(world.get_net_id), ids)
	session.leave()


func both_are_loaded():
	var loaded := func(player): return player.loaded
	await until(func(): return session.get_players().filter(loaded).size() == 2, 60.0)
	await frames(1)
	heard.clear()


## Waits for everyone to load [param path], checks the signals, and returns the scene.
func loading(path: String) -> Node:
	await until(heard.has.bind("all"), 60.0)
	assert_eq([heard.size(), heard.back()], [4, "all"], str(heard))
	for expected in [path, multiplayer.get_unique_id(), multiplayer.get_peers()[0]]:
		assert_has(heard, expected)
	assert_true(heard.find(path) < heard.find(multiplayer.get_unique_id()), str(heard))
	heard.clear()
	assert_eq(get_tree().current_scene.scene_file_path, path)
	return get_tree().current_scene


func healths(scene: Node) -> Dictionary:
	var found := {}
	for child in scene.get_children():
		if "health" in child:
			found[child.name] = child.health
	return found
