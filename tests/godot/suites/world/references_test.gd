extends WorldTestCase
## Nodes and saved resources as values, and input that others see.

const FIXED_FPS := 60
const SWORD := preload("support/items/sword.tres")
const FOLDERS := "tandem/client_resource_folders"

var client: Node
var scene: PackedScene


class Squad:
	extends Node3D

	var members: Array[Thing] = []
	var leader: Thing


class Stick:
	extends TandemInput

	@export var tilt := 0.0

	var held := 0.0

	func _gather() -> void:
		tilt = held


func before_each():
	super()
	scene = replicated(Thing.new(), {properties = ["anything"]})
	client = await join(TYPICAL)


func test_a_node_arrives_as_that_peers_node_at_any_depth():
	var other := world.spawn(scene)
	var thing := world.spawn(scene, 1, null, null, {anything = {other: [other]}})
	thing.by_anyone.rpc([other])
	var copy := await arrival(client, thing)
	await until(func(): return copy.calls)
	var other_copy := copy_of(client, other)
	assert_eq([copy.anything, copy.calls], [{other_copy: [other_copy]}, [[1, [other_copy]]]])
	copy.by_anyone.rpc_id(1, other_copy)
	await until(func(): return thing.calls == [[id_of(client), other]])


func test_a_property_is_set_again_as_its_node_comes_and_goes():
	var member := world.spawn(scene)
	var squad := world.spawn(replicated(Squad.new(), {properties = ["members", "leader"]}))
	squad.members.append(member)
	squad.leader = member
	var copy := await arrival(client, squad)
	for is_visible in [false, true, false, true]:
		member.get_node("TandemReplica").set_visible_to(0, is_visible)
		await seconds(1)
		assert_eq(copy_of(client, member) != null, is_visible)
		assert_true(is_same(copy.leader, copy_of(client, member)) or not is_visible)
		assert_eq([typeof(copy.leader) == TYPE_OBJECT and copy.leader != null], [is_visible])
		assert_eq(copy.members[0], copy_of(client, member))
	member.free()
	await until(func(): return copy.members[0] == null and copy.leader == null)


func test_a_level_node_that_this_peer_is_not_sent_is_null():
	for branch in [server, client]:
		branch.add_child(build(Node.new(), {name = "Gate"}, [replica()]))
	var thing := world.spawn(scene, 1, null, null, {anything = [server.get_node("Gate")]})
	var copy := await arrival(client, thing)
	for is_visible in [true, false, true]:
		server.get_node("Gate/TandemReplica").set_visible_to(0, is_visible)
		await seconds(1)
		assert_eq(copy.anything, [client.get_node("Gate") if is_visible else null])


func test_two_nodes_that_name_each_other_arrive_together():
	var pair := [world.spawn(scene), world.spawn(scene)]
	pair[0].anything = pair[1]
	pair[1].anything = pair[0]
	var copy := await arrival(client, pair[0])
	assert_eq(copy.anything.anything, copy)


func test_a_saved_resource_arrives_as_its_file():
	var thing := world.spawn(scene, 1, null, null, {anything = [SWORD]})
	assert_true(is_same((await arrival(client, thing)).anything[0], SWORD))


func test_scripts_scenes_and_unsaved_resources_are_refused():
	var thing := world.spawn(scene)
	var copy := await arrival(client, thing)
	expect_error("cannot be sent")
	for refused in [Thing, scene, Resource.new(), server]:
		assert_ne(thing.rpc("by_anyone", refused), OK)
	await seconds(1)
	assert_eq(copy.calls, [])


func test_a_client_names_only_resources_in_the_listed_folders():
	var thing := world.spawn(scene)
	var copy := await arrival(client, thing)
	expect_error("client_resource_folders")
	after(ProjectSettings.set_setting.bind(FOLDERS, PackedStringArray()))
	var folder := SWORD.resource_path.get_base_dir()
	for listed in [[], [folder.left(-1)], [folder]]:
		ProjectSettings.set_setting(FOLDERS, PackedStringArray(listed))
		copy.by_anyone.rpc_id(1, SWORD)
		await seconds(1)
		assert_eq(thing.calls, [[id_of(client), SWORD]] if listed == [folder] else [])


func test_others_see_an_input_only_if_it_is_visible_to_them():
	var watching := await join(TYPICAL)
	for is_visible in [false, true]:
		var stick := build(Stick.new(), {name = "Stick", visible_to_others = is_visible})
		var thing := world.spawn(replicated(Node3D.new(), {}, [stick]), id_of(client))
		(await arrival(client, thing)).get_node("Stick").held = 0.5
		await seconds(1.5)
		assert_eq(thing.get_node("Stick").tilt, 0.5)
		assert_eq(copy_of(watching, thing).get_node("Stick").tilt, 0.5 if is_visible else 0.0)


func test_others_see_only_so_many_inputs():
	expect_error("only its first 16 inputs")
	var sticks := range(17).map(func(_i): return build(Stick.new(), {visible_to_others = true}))
	var thing := world.spawn(replicated(Node3D.new(), {}, sticks))
	var copy := await arrival(client, thing)
	for stick in thing.get_children().slice(1):
		stick.held = 0.5
	await seconds(1)
	assert_eq(copy.get_children().slice(-2).map(func(it): return it.tilt), [0.5, 0.0])
