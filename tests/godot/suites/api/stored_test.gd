extends NetworkTestCase
## A scene and project settings that a released version saved still open whole.
##
## Add to every_node.tscn and settings.cfg, and change nothing that is in them.

const Listing := preload("listing.gd")
const Surface := preload("surface.gd")

const SCENE := "res://suites/api/every_node.tscn"
const SETTINGS := "res://suites/api/settings.cfg"


func test_every_stored_property_of_the_scene_is_loaded():
	var scene: PackedScene = load(SCENE)
	var state := scene.get_state()
	var root := scene.instantiate()
	after(root.free)
	var covered := {}
	for index in state.get_node_count():
		var node := root.get_node(state.get_node_path(index))
		var type := Surface.class_of(node)
		covered["class " + type] = true
		if state.get_node_type(index):
			assert_eq(node.get_class(), state.get_node_type(index))
		for place in state.get_node_property_count(index):
			var property := state.get_node_property_name(index, place)
			var stored = state.get_node_property_value(index, place)
			var loaded = node.get(property)
			assert_eq(node.get_path_to(loaded) if loaded is Node else loaded, stored, property)
			covered["property %s.%s" % [type, property]] = true
	for line: String in Listing.recorded():
		var name := line.get_slice(" ", 1).trim_suffix(":")
		var is_node := ClassDB.is_parent_class(_native(name.get_slice(".", 0)), "Node")
		if is_node and (line.begins_with("class ") or line.ends_with(", stored")):
			assert_has(covered, line.get_slice(" ", 0) + " " + name, "add it to " + SCENE)


func test_the_scene_runs_without_an_error():
	var root: Node = load(SCENE).instantiate()
	var server := host_session()
	server.add_child(root)
	await ticks(5)
	assert_ne(server.multiplayer.world.get_net_id(root.get_node("Pawn")), 0)
	assert_eq(root.get_node("Pawn/Hitbox").radius, 0.25)
	assert_eq(root.get_node("AI").schema.get_dclass_names(), PackedStringArray(["Door"]))


func test_the_stored_settings_take_effect():
	var file := ConfigFile.new()
	assert_eq(file.load(SETTINGS), OK)
	var stored := {}
	for key in file.get_section_keys("tandem"):
		stored["tandem/" + key] = file.get_value("tandem", key)
	for line: String in Listing.recorded().filter(func(line): return line.begins_with("setting ")):
		var name := line.get_slice(" ", 1).trim_suffix(":")
		assert_has(stored, name, "add it to " + SETTINGS)
		assert_ne(stored.get(name), ProjectSettings.property_get_revert(name), name)

	var seen: Dictionary = await launch(get_script().resource_path, stored, true, stored).result()
	assert_eq(seen.settings, stored)
	assert_eq(seen.default_api, "SceneMultiplayer")
	assert_true(seen.properties.size() >= 22)
	for name in seen.properties:
		assert_eq(seen.properties[name], stored[name], name)


## In the process that has those settings.
func run(stored: Dictionary) -> Dictionary:
	var seen := {settings = {}, properties = {}, default_api = multiplayer.get_class()}
	var api := TandemMultiplayer.new()
	for name: String in stored:
		seen.settings[name] = ProjectSettings.get_setting(name)
		for part in [api.session, api.world]:
			if name.trim_prefix("tandem/") in part:
				seen.properties[name] = part.get(name.trim_prefix("tandem/"))
	return seen


func _native(type: String) -> String:
	return Surface.native_class(type) if Surface.native_class(type) else "Object"
