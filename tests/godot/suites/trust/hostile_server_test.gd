extends WorldTestCase
## A server names scenes, properties, places and objects that a client must not accept.
##
## Each case has a control: the same forgery with something allowed, which must take effect.

const F := preload("forgery.gd")
const BarePeer := preload("bare_peer.gd")
const Target := preload("target.gd")

var forger: BarePeer
var client: Node
var good: String

var _markers: Array
var _slots := 0


func before_each():
	Engine.max_fps = 120
	good = replicated(Target.new(), {properties = ["health", "anything"]}).resource_path
	forger = BarePeer.new()
	port = free_port()
	forger.peer.set_bind_ip(LOOPBACK)
	assert_eq(forger.peer.create_server(port), OK)
	var arrivals := record(forger.peer.peer_connected)
	add_child(forger)
	client = await start_client()
	_markers = record(client.multiplayer.peer_packet)
	await until(func(): return arrivals)
	var timing := F.control([F.Down.TIMING, Engine.physics_ticks_per_second, 1, 1])
	await deliver([F.hello(), timing, F.control([F.Down.SCENE, 0, 0])])


func test_only_a_scene_of_the_game_that_has_a_replica_is_spawned():
	expect_error("which this game does not have")
	expect_error("its root has no TandemReplica")
	for path in _foreign_scenes() + [pack(Target.new()).resource_path]:
		assert_eq(await spawn(path), null, path)
	assert_eq(client.get_children(), [])
	assert_true(await spawn(good) is Target)


func test_the_scene_changes_only_to_one_of_the_game():
	expect_error("which this game does not have")
	var loads := record(client.multiplayer.session.scene_loaded)
	await deliver([F.control([F.Down.SCENE, 1, 1, good])])
	await until(func(): return loads == [[good]])
	forger.send(F.control([F.Down.SCENE, 2, 1, _foreign_scenes()[0]]))
	forger.send(F.control([F.Down.TICK_END, 3]))
	await until(client.multiplayer.session.is_local)
	assert_eq(loads, [[good]])


func test_a_script_that_the_server_names_is_not_even_loaded():
	expect_error("which this game does not have")
	var path := make_folder().path_join("tripwire.gd")
	var script := "res://suites/trust/tripwire.gd"
	DirAccess.copy_absolute(script, path)
	for named in [script, path, script + "::1.tscn"]:
		await spawn(named)
	assert_false(Engine.has_meta("tripwire"))
	load(script)
	assert_true(Engine.has_meta("tripwire"))


func test_only_listed_properties_are_set():
	expect_error("this side does not list it")
	var names := ["unlisted", "process_priority", "script", "..:process_priority"]
	var target := await spawn(good, {health = 7, anything = [8]}.merged(_all(names, 9)))
	assert_eq([target.health, target.anything], [7, [8]])
	assert_eq([target.unlisted, target.process_priority, client.process_priority], [0, 0, 0])
	assert_eq(target.get_script(), Target)


func test_a_spawn_sets_only_variables_of_the_roots_script():
	expect_error("does not declare")
	var names := ["unlisted", "process_priority", "script", "..:process_priority"]
	var target := await spawn(good, {health = 7, anything = [8]}, _all(names, 9))
	assert_eq([target.unlisted, target.process_priority, client.process_priority], [9, 0, 0])
	assert_eq(target.get_script(), Target)


func test_nothing_is_placed_outside_the_branch_or_removed_that_is_not_replicated():
	var own := build(Node.new(), {name = "Own"})
	client.add_child(own)
	for parent in ["..", "/root", "Own/../..", "%Own"]:
		assert_eq(await spawn(good, {}, {}, parent), null, parent)
	assert_eq(await spawn(good, {}, {}, "", "../Up"), null)
	var target := await spawn(good, {}, {}, "Own")
	assert_eq(target.get_parent(), own)

	var level_node := build(Node.new(), {name = "Level"}, [replica()])
	client.add_child(level_node)
	expect_error("the server moved it")
	var move := F.control([F.Down.MOVE, _slots - 1, [0, ".."], "Moved", 0, 2])
	var remove := func(path): return F.control([F.Down.PRESENCE, [0, path], F.Presence.FREED])
	await deliver([move] + ["Own", "", "..", "Level"].map(remove))
	assert_eq([client.get_children(), own.get_children()], [[own], [target]])


func test_only_rpc_methods_are_called():
	expect_error("no @rpc method")
	var target := await spawn(good)
	var label := target.name
	for called in ["note", "set_name", "..:set_name", "by_authority"]:
		await deliver([_call(target, called, ["x"])])
	assert_eq(
		[target.calls, target.name, client.name], [[["by_authority", 1, "x"]], label, &"Client"]
	)


func test_no_object_is_decoded_unless_the_game_allows_it():
	expect_error("cannot be had here")
	var object := Resource.new()
	var target := await spawn(good, {health = 7, anything = [object]}, {calls = [object]})
	await deliver([_call(target, "by_authority", [object])])
	assert_eq([target.health, target.anything, target.calls], [7, [], []])
	client.multiplayer.allow_object_decoding = true
	await deliver([_call(target, "by_authority", [object])])
	assert_true(target.calls.size() == 1 and target.calls[0][2] is Resource)


## Returns the node that the client made, or null.
func spawn(scene: String, values := {}, once := {}, parent := "", label := "") -> Node:
	values = values if values else {health = 100, anything = []}
	var slot := _slots
	_slots += 1
	var order := F.spawn(
		slot, slot, parent, label if label else "T%d" % slot, values.values(), once
	)
	await deliver([F.kind(slot, scene, values.keys()), order])
	return world_of(client).get_node_by_net_id(F.spawned_id(slot))


## Sends the packets as those of one tick, and waits until a marker behind them has arrived.
func deliver(packets: Array):
	var before := _markers.size()
	(packets + [F.control([F.Down.TICK_END, 2]), F.join([F.RAW, 1])]).map(forger.send)
	await until(func(): return _markers.size() > before)
	await frames(2)


func _call(target: Node, called: String, arguments: Array) -> PackedByteArray:
	var id := world_of(client).get_net_id(target)
	return F.control([F.Down.CALL, F.a_call(id, F.Callee.METHOD, called, arguments)])


func _all(names: Array, value: int) -> Dictionary:
	var values := {}
	for each in names:
		values[each] = value
	return values


## Paths to a scene outside the project that would do, were it inside.
func _foreign_scenes() -> Array:
	var text := '[gd_scene format=3]\n[node name="A" type="Node"]\n'
	text += '[node name="R" type="TandemReplica" parent="."]\n'
	var file := make_folder().path_join("foreign.tscn")
	var paths := [file, "user://foreign.tscn"]
	for path in paths:
		FileAccess.open(path, FileAccess.WRITE).store_string(text)
	var depth := ProjectSettings.globalize_path("res://").count("/") - 1
	paths.append("res://" + "../".repeat(depth) + file.split("/", true, 1)[1])
	for path in paths:
		assert_true(FileAccess.file_exists(path), path)
	assert_true(load(file) is PackedScene)
	return paths
