extends WorldTestCase
## What a node's own start-up code finds, and what it cannot spoil.

const FIXED_FPS := 60
const Puppet := preload("support/puppet.gd")


class Witness:
	extends Node2D

	var plain := 0
	var guarded := 0:
		set(value):
			guarded = value
			had_api.append(multiplayer != null)
			if is_node_ready():
				$Label.text = str(value)
	var had_api := []
	var seen := []

	func _enter_tree() -> void:
		seen.append([plain, position])

	func _ready() -> void:
		seen.append([plain, guarded])
		position = Vector2.ZERO


class Unsettable:
	extends Node

	var fixed: int:
		get:
			return multiplayer.get_unique_id() if is_inside_tree() else 0


func puppet(settings := {}) -> PackedScene:
	var node := Node3D.new()
	node.set_script(Puppet)
	return replicated(node, settings.merged({properties = Puppet.LISTED}))


func test_state_is_there_from_the_start_and_setters_run_inside_the_tree():
	var label := build(Label.new(), {name = "Label"})
	var thing := world.spawn(
		replicated(Witness.new(), {properties = ["guarded", "plain"]}, [label])
	)
	build(thing, {plain = 3, guarded = 4, position = Vector2(64, 32)})
	var copy := await arrival(await join(TYPICAL), thing)
	assert_eq(copy.seen, [[3, Vector2(64, 32)], [3, 4]])
	assert_true(copy.had_api and not false in copy.had_api)
	assert_eq([copy.position, copy.get_node("Label").text], [Vector2(64, 32), "4"])


func test_what_ready_overwrites_is_back_before_spawned_is_emitted():
	var thing := world.spawn(puppet())
	build(thing, {health = 7, mode = 9, most = 50, shield = 40})
	thing.get_node("Made").process_priority = 6
	var client := dial(TYPICAL)
	var seen := []
	world_of(client).spawned.connect(
		func(it): seen.append([it.health, it.mode, it.shield, it.get_node("Made").process_priority])
	)
	await until(func(): return seen)
	assert_eq(seen, [[7, 9, 40, 6]])
	assert_eq(copy_of(client, thing).get_node("Made").get_meta("shield"), 40)


func test_an_owner_with_authority_does_not_send_back_what_its_ready_resets():
	var client := await join(TYPICAL)
	var scene := puppet({state_authority = TandemReplica.AUTHORITY_OWNER})
	var thing := world.spawn(scene, id_of(client), null, null, {health = 7, mode = 9})
	var copy := await arrival(client, thing)
	await seconds(1)
	assert_eq([thing.health, thing.mode, copy.health, copy.mode], [7, 9, 7, 9])


func test_an_autoplayed_animation_does_not_undo_the_servers_value():
	var animation := Animation.new()
	var track := animation.add_track(Animation.TYPE_VALUE)
	animation.track_set_path(track, ".:health")
	animation.track_insert_key(track, 0.0, 1)
	animation.length = 0.1
	var library := AnimationLibrary.new()
	library.add_animation("start", animation)
	var player := AnimationPlayer.new()
	player.add_animation_library("", library)
	player.autoplay = "start"
	allow_error("this client changed")
	var thing := world.spawn(replicated(Thing.new(), {properties = ["health"]}, [player]))
	await seconds(1)
	thing.health = 60
	var copy := await arrival(await join(), thing)
	await seconds(2.5)
	assert_eq(copy.health, 60)


func test_a_pooled_node_returns_with_its_first_values_and_does_not_glide():
	var client := await join(TYPICAL)
	var thing := world.spawn(puppet(), 1, Vector3.ZERO, null, {team = 2})
	await arrival(client, thing)
	server.remove_child(thing)
	await seconds(1)
	assert_eq(client.get_children(), [])
	for frames_away in [60, 0, 1]:
		var place := Vector3(10 + frames_away, 0, 0)
		var before: Vector3 = thing.position
		thing.position = place
		server.add_child(thing)
		for i in 60:
			await frames(1)
			for copy in client.get_children():
				assert_has([before, place], copy.position.round())
		assert_eq([copy_of(client, thing).team, copy_of(client, thing).position], [2, place])
		server.remove_child(thing)
		await frames(1 if frames_away == 0 else 0)
	thing.free()


func test_a_property_that_cannot_be_set_is_an_error():
	expect_error('"fixed" does not take the server\'s value')
	var thing := world.spawn(replicated(Unsettable.new(), {properties = ["fixed"]}))
	assert_ne(await arrival(await join(), thing), null)
	await seconds(2)
