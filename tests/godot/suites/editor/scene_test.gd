@tool
extends "editor_case.gd"
## The tools for a scene: warnings, pickers and gizmos.

const Gizmos2D := preload("res://addons/tandem/editor/gizmos/gizmos_2d.gd")
const Gizmos3D := preload("res://addons/tandem/editor/gizmos/gizmos_3d.gd")

## A node of hero.tscn, a property, a wrong value for it, and the warning.
const WRONG_VALUES := [
	["Replica", "properties", ["helth"], 'there is no property "helth"'],
	["Replica", "properties", ["Gun:ammo"], 'there is no child "Gun"'],
	["Replica", "properties", ["position"], '"position" is sent twice'],
	["Replica", "interpolated_properties", ["health"], 'interpolated_properties names "health"'],
	["Replica", "quantize", {"diary": [1, 0, 8]}, "min must be less than max"],
	["Replica", "sync_angular_velocity", true, "sync_angular_velocity is on, but"],
	["Replica", "owner_only_rpcs", ["wave", "wvae"], '"wvae", which is no @rpc method'],
	["Predictor", "properties", ["ammo"], '"ammo" cannot be predicted'],
	["Predictor", "visuals", [^"../Pad"], "is not a 2D or 3D node under its parent"],
	["Predictor", "input_node", ^"../Tag", "is not a TandemInput of this object"],
	["Pad", "events", ["unsent"], '"unsent", which is not an exported variable'],
	["Hitbox", "radius", 0.0, "It has no size"],
	["Hitbox", "collision_layer", 0, "It is on no collision layer"],
	["Ray", "target_position", Vector3.ZERO, "it has no direction"],
	["Ray", "collision_mask", 0, "Its collision_mask is empty"],
]


func before_each():
	await open("res://hero.tscn")


## What the scene dock says when the pointer rests on the node's warning sign.
func warning(node: Node) -> String:
	var dock: Tree = all("Tree", all("SceneTreeEditor", all("SceneTreeDock")[0])[0])[0]
	var item := item_named(dock, node.name)
	for index in item.get_button_count(0) if item else 0:
		var text := item.get_button_tooltip_text(0, index)
		if text.begins_with("Node configuration warning"):
			return " ".join(text.replace("\n", " ").split(" ", false))
	return ""


func warned(node: Node, text: String):
	await until(func(): return text in warning(node), 20.0, "%s: %s" % [node.name, text])


func cleared():
	var is_clear := func(node):
		return not node.get_class().begins_with("Tandem") or not warning(node)
	await until(func(): return scene.get_children().all(is_clear), 20.0, "no warning")


func change(object: Object, property: String, value: Variant):
	var before: Variant = object.get(property)
	if before is Array:
		value = Array(value, before.get_typed_builtin(), "", null)
	var manager := EditorInterface.get_editor_undo_redo()
	manager.create_action("Change", UndoRedo.MERGE_DISABLE, scene)
	manager.add_do_property(object, property, value)
	manager.add_undo_property(object, property, before)
	manager.commit_action()


func add(node: Node, parent: Node = scene) -> Node:
	node.name = "New" + node.get_class()
	parent.add_child(node, true)
	node.owner = scene
	change(scene, "editor_description", str(node))
	return node


func script_of(source: String) -> GDScript:
	var script := GDScript.new()
	script.source_code = source
	script.reload()
	return script


func test_a_wrong_value_is_warned_of_until_it_is_undone():
	for row in WRONG_VALUES:
		var node := scene.get_node(row[0])
		change(node, row[1], row[2])
		await warned(node, row[3])
		assert_eq(warning(node).count("•"), 1, warning(node))
		await undo()
		await cleared()


func test_nodes_that_need_a_replica_say_so():
	scene.get_node("Replica").free()
	add(Node.new())
	await warned(scene.get_node("Predictor"), "Its parent needs a TandemReplica")
	for name in ["Pad", "Hitbox", "Ray"]:
		await warned(scene.get_node(name), "No node above this one has a TandemReplica")
	add(TandemReplica.new())
	await cleared()


func test_an_animator_says_what_it_lacks():
	var animator := add(TandemAnimator.new())
	await warned(animator, "Its animation is not set")
	change(animator, "animation", ^"../Tag")
	await warned(animator, "is not an AnimationPlayer or an AnimationTree")
	var player := add(AnimationPlayer.new())
	change(animator, "animation", animator.get_path_to(player))
	await cleared()
	var tree := add(AnimationTree.new())
	change(tree, "anim_player", tree.get_path_to(player))
	await warned(animator, "Set its animation to the tree")


func test_a_body_that_is_replicated_but_not_predicted_is_warned_of_with_the_fix():
	var level := Node3D.new()
	level.name = "Crowded"
	var spawner := TandemPlayerSpawner.new()
	spawner.scene = load("res://hero.tscn")
	var hero: Node = spawner.scene.instantiate()
	var crate := RigidBody3D.new()
	crate.name = "Crate"
	for node in [crate, hero, spawner]:
		level.add_child(node, true)
		node.owner = level
	crate.add_child(TandemReplica.new(), true)
	crate.get_child(0).owner = level
	hero.scene_file_path = ""
	hero.get_children().map(func(child): child.owner = level)
	var packed := PackedScene.new()
	packed.pack(level)
	level.free()
	ResourceSaver.save(packed, "res://crowded.tscn")
	await open("res://crowded.tscn")
	var warned_nodes := [scene.get_node("Hero/Predictor"), scene.get_node("TandemPlayerSpawner")]
	for node in warned_nodes:
		await warned(node, '"Hero" can collide with "Crate", which is replicated but not predicted')
		await warned(node, "prediction to PREDICT_NEARBY")
	await warned(warned_nodes[1], "Its players can collide with each other")

	change(scene.get_node("Crate/TandemReplica"), "prediction", TandemReplica.PREDICT_NEARBY)
	await until(func(): return not warning(warned_nodes[0]), 20.0)
	await undo()
	await warned(warned_nodes[0], "Crate")
	change(scene.get_node("Crate"), "collision_layer", 2)
	await until(func(): return not warning(warned_nodes[0]), 20.0)


func test_nodes_that_get_in_each_others_way_are_warned_of():
	await warned(add(TandemReplica.new()), "more than one TandemReplica")
	await warned(add(TandemPredictor.new()), "more than one TandemPredictor")
	var input := add(TandemInput.new())
	await warned(input, "Attach a script")
	change(input, "script", script_of("extends TandemInput\nfunc _gather(_delta):\n\tpass\n"))
	await warned(input, "_gather() must take no arguments")
	var stock := MultiplayerSynchronizer.new()
	stock.replication_config = SceneReplicationConfig.new()
	stock.replication_config.add_property(".:position")
	add(stock)
	await warned(scene.get_node("Replica"), 'A MultiplayerSynchronizer also sets "position"')
	var collider := add(CollisionShape3D.new())
	change(scene.get_node("Predictor"), "visuals", [NodePath(collider.name)])
	await warned(scene.get_node("Predictor"), "is a collider")
	var door := add(StaticBody3D.new())
	var shared := add(TandemReplica.new(), door)
	shared.name = "OfDoor"
	change(shared, "prediction", TandemReplica.PREDICT_NEARBY)
	await warned(shared, "PREDICT_NEARBY needs a rigid body")


func test_a_choice_of_inputs_is_warned_of_until_it_is_made():
	var predictor := scene.get_node("Predictor")
	var second := add(scene.get_node("Pad").duplicate())
	await warned(predictor, 'could be given any of 2 inputs, and gets "Pad"')
	change(predictor, "input_node", predictor.get_path_to(second))
	await cleared()


func test_mistakes_in_the_tick_function_are_warned_of():
	var tick := "func _tandem_tick(_input, _delta):\n\tpass\n"
	var physics := "func _physics_process(_delta):\n\tvelocity.y = 1\n\n\tmove_and_slide()\n"
	var mistakes := {
		"": "needs a function _tandem_tick(input, delta)",
		tick.replace("_tandem_tick", "_tandem_tik"): "Did you mean _tandem_tick()?",
		tick.replace("_tandem_tick", "TandemTick"): "Did you mean _TandemTick()?",
		tick + physics: "calls move_and_slide() in _physics_process",
		"func _tandem_tick(_delta):\n\tpass\n": "needs a function _tandem_tick(input, delta)",
		tick.replace("_input", "_input: Camera3D"): "takes a Camera3D, but has no such input",
	}
	for source in mistakes:
		change(scene, "script", script_of("extends CharacterBody3D\n" + source))
		await warned(scene.get_node("Predictor"), mistakes[source])
	change(scene, "script", script_of("extends CharacterBody3D\n" + tick))
	await until(func(): return not warning(scene.get_node("Predictor")))


func test_a_spawner_is_warned_of_what_it_cannot_spawn():
	await open("res://game.tscn")
	var spawner := scene.get_node("Spawner")
	var plain := PackedScene.new()
	var root := Node3D.new()
	root.name = "Plain"
	plain.pack(root)
	root.free()
	for row in [
		["scene", null, "Set its scene"],
		["scene", plain, "The root of its scene has no TandemReplica"],
		["spawn_points", [^"../Nowhere"], 'The spawn point "../Nowhere" is not'],
	]:
		change(spawner, row[0], row[1])
		await warned(spawner, row[2])
		await undo()
		await until(func(): return row[2] not in warning(spawner), 20.0, row[2])
		await warned(spawner, "Its players can collide with each other")


## Returns the dialog.
func start_picking(node: String, property: String) -> ConfirmationDialog:
	await select(scene.get_node(node))
	one("Button", "text", "Pick…", field(property)).pressed.emit()
	return all("ConfirmationDialog", field(property))[0]


func offered(dialog: Node) -> Array:
	var entries := items(all("Tree", dialog)[1]).filter(func(item): return item.is_editable(0))
	return entries.map(func(item): return item.get_text(0))


func tick(dialog: Node, label: String):
	var tree: Tree = all("Tree", dialog)[1]
	item_named(tree, label).select(0)
	tree.edit_selected()


func type_into(dialog: Node, text: String):
	var search: LineEdit = one("LineEdit", "clear_button_enabled", true, dialog)
	search.text = text
	search.text_changed.emit(text)


func confirm(dialog: ConfirmationDialog):
	dialog.get_ok_button().pressed.emit()
	await frames(3)


func test_properties_are_picked_from_any_node_in_one_step_of_undo():
	var replica := scene.get_node("Replica")
	var dialog := await start_picking("Replica", "properties")
	assert_eq(offered(dialog).slice(0, 3), ["health", "diary", "bag"])
	assert_false("friend" in offered(dialog), "an object cannot be sent")
	assert_true("velocity" in offered(dialog))
	tick(dialog, "health")
	tick(dialog, "diary")
	type_into(dialog, "bag:mana")
	tick(dialog, "bag:mana")
	type_into(dialog, "modul")
	item_named(all("Tree", dialog)[0], "Tag").select(0)
	assert_eq(offered(dialog).slice(0, 5), ["modulate", "r", "g", "b", "a"])
	item_named(all("Tree", dialog)[1], "modulate").collapsed = false
	tick(dialog, "a")
	assert_eq(Array(replica.properties), ["diary"], "nothing changes before OK")
	await confirm(dialog)
	var picked := ["health", "bag:mana", "Tag:modulate:a"]
	assert_eq(Array(replica.properties), picked)
	assert_eq(all("Label", field("properties")).map(func(it): return it.text), picked)
	await undo()
	assert_eq(Array(replica.properties), ["diary"])
	await redo()
	assert_eq(Array(replica.properties), picked)
	await cleared()


func test_a_row_is_removed_by_its_button_and_cancel_changes_nothing():
	var dialog := await start_picking("Replica", "properties")
	tick(dialog, "health")
	dialog.get_cancel_button().pressed.emit()
	await frames(3)
	assert_eq(Array(scene.get_node("Replica").properties), ["diary"])
	one("Button", "tooltip_text", "Remove diary", field("properties")).pressed.emit()
	assert_eq(Array(scene.get_node("Replica").properties), [])
	await undo()
	assert_eq(Array(scene.get_node("Replica").properties), ["diary"])


func test_each_other_list_offers_what_it_may_hold():
	change(scene.get_node("Replica"), "properties", ["diary", "health"])
	for row in [
		["Replica", "interpolated_properties", "health", ["diary", "health"]],
		["Replica", "owner_only_rpcs", "wave", ["* (all, on every node)", "wave"]],
		["Replica", "owner_only_properties", "bag", null],
		["Predictor", "properties", "health", null],
		["Pad", "events", "jump", ["move", "jump"]],
	]:
		var dialog := await start_picking(row[0], row[1])
		if row[3]:
			assert_eq(offered(dialog), row[3])
		tick(dialog, row[2])
		await confirm(dialog)
		assert_eq(Array(scene.get_node(row[0]).get(row[1])), [row[2]], row[1])


func test_a_quantised_number_starts_from_its_exported_range():
	var replica := scene.get_node("Replica")
	change(replica, "properties", ["diary", "health"])
	var dialog := await start_picking("Replica", "quantize")
	assert_eq(offered(dialog), ["health"])
	tick(dialog, "health")
	await confirm(dialog)
	assert_eq(replica.quantize, {"health": [0.0, 200.0, 10]})
	one("EditorSpinSlider", "label", "bits", field("quantize")).value = 7
	assert_eq(replica.quantize, {"health": [0.0, 200.0, 7]})
	change(replica, "quantize", {"health": "wide"})
	await until(
		func(): return one("EditorSpinSlider", "label", "bits", field("quantize")).value == 10
	)
	assert_eq(replica.quantize, {"health": "wide"}, "showing a malformed entry leaves it alone")


func test_the_range_of_an_angle_is_in_radians():
	var replica := scene.get_node("Replica")
	change(replica, "properties", ["Tag:rotation"])
	var dialog := await start_picking("Replica", "quantize")
	tick(dialog, "Tag:rotation")
	await confirm(dialog)
	assert_near(replica.quantize["Tag:rotation"][1], TAU, 0.001)


func test_the_inspector_shows_only_the_sizes_that_a_shape_has():
	var sizes := func():
		return ["radius", "height", "size"].filter(func(it): return field(it) != null)
	await select(scene.get_node("Hitbox"))
	for row in [[1, ["radius", "height"]], [2, ["size"]], [0, ["radius"]]]:
		change(scene.get_node("Hitbox"), "shape", row[0])
		await until(func(): return sizes.call() == row[1], 20.0, str(row))


func bounds(points: PackedVector3Array) -> AABB:
	var box := AABB(points[0], Vector3.ZERO)
	for point in points:
		box = box.expand(point)
	return box


func test_3d_gizmos_outline_each_shape_and_the_ray():
	var hitbox: TandemHitbox3D = scene.get_node("Hitbox")
	hitbox.size = Vector3(1, 2, 3)
	for row in [[0, Vector3.ONE], [1, Vector3(1, 2, 1)], [2, Vector3(1, 2, 3)]]:
		hitbox.shape = row[0]
		assert_near(bounds(Gizmos3D.lines_of(hitbox)).size, row[1], 0.001)
		assert_near(bounds(Gizmos3D.lines_of(hitbox)).get_center(), Vector3.ZERO, 0.001)
	assert_near(bounds(Gizmos3D.lines_of(scene.get_node("Ray"))).size.z, 100.0, 0.001)
	for node in [hitbox, scene.get_node("Ray")]:
		await until(
			func(): return node.get_gizmos().any(func(it): return it.get_plugin() is Gizmos3D)
		)


## Drags with the left button, between two points of one of the editor's viewports.
func drag(surface: Control, from: Vector2, to: Vector2):
	for step in [[from, null], [from, true], [from.lerp(to, 0.5), null], [to, null], [to, false]]:
		var event: InputEventMouse = InputEventMouseMotion.new()
		if step[1] != null:
			event = InputEventMouseButton.new()
			event.button_index = MOUSE_BUTTON_LEFT
			event.pressed = step[1]
		event.position = step[0]
		event.button_mask = (
			0 if step == [from, null] or step == [to, false] else MOUSE_BUTTON_MASK_LEFT
		)
		surface.gui_input.emit(event)
		await frames(1)


func test_a_3d_handle_resizes_the_hitbox_with_undo():
	var hitbox: TandemHitbox3D = scene.get_node("Hitbox")
	EditorInterface.set_main_screen_editor("3D")
	await select(hitbox)
	var viewport := EditorInterface.get_editor_viewport_3d()
	var camera := viewport.get_camera_3d()
	var is_surface := func(node): return node.get_class() == "Control"
	var surface: Control = viewport.get_parent().get_parent().get_children().filter(is_surface)[0]
	await drag(
		surface,
		camera.unproject_position(Vector3(0.5, 0, 0)),
		camera.unproject_position(Vector3(1.25, 0, 0))
	)
	assert_near(hitbox.radius, 1.25, 0.01)
	await undo()
	assert_eq(hitbox.radius, 0.5)


func test_a_2d_handle_resizes_the_hitbox_with_undo():
	await open("res://flat.tscn")
	var hitbox: TandemHitbox2D = scene.get_node("Hitbox")
	hitbox.shape = TandemHitbox2D.SHAPE_RECTANGLE
	hitbox.size = Vector2(100, 80)
	EditorInterface.set_main_screen_editor("2D")
	await select(hitbox)
	var to_screen := Gizmos2D.to_screen(hitbox)
	await drag(
		all("CanvasItemEditorViewport")[0], to_screen * Vector2(0, 40), to_screen * Vector2(9, 70)
	)
	assert_eq([hitbox.size, hitbox.position], [Vector2(100, 140), Vector2(200, 100)])
	await undo()
	assert_eq(hitbox.size, Vector2(100, 80))
