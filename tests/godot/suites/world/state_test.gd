extends WorldTestCase
## What a replica sends, and how a client shows it.

const FIXED_FPS := 60


func test_every_type_but_objects_arrives_exactly():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), {properties = ["anything"]}))
	var copy := await arrival(client, thing)
	var typed: Dictionary[StringName, Vector2i] = {&"a": Vector2i.ONE}
	var values := [
		true,
		false,
		-9223372036854775807,
		0.1,
		0.5,
		INF,
		"żółć 🎲",
		&"name",
		^"a/b:c",
		Vector2(1, 2),
		Vector2i(3, 4),
		Vector3(1, 2, 3),
		Vector3i(4, 5, 6),
		Vector4.ONE,
		Vector4i.ONE,
		Rect2(1, 2, 3, 4),
		Rect2i(1, 2, 3, 4),
		Transform2D(0.3, Vector2.ONE),
		Plane(1, 0, 0, 4),
		Quaternion(Vector3.UP, 1),
		AABB(Vector3.ONE, Vector3.UP),
		Basis(Vector3.UP, 1),
		Transform3D(Basis(Vector3.RIGHT, 2), Vector3.ONE),
		Projection.IDENTITY,
		Color.PERU,
		PackedByteArray([0, 255]),
		PackedInt32Array([-1]),
		PackedInt64Array([1 << 40]),
		PackedFloat32Array([0.1]),
		PackedFloat64Array([0.1]),
		PackedStringArray(["", "b"]),
		PackedVector2Array([Vector2.ONE]),
		PackedVector3Array([Vector3.UP]),
		PackedVector4Array([Vector4.ONE]),
		PackedColorArray([Color.RED]),
		null,
		[1, [2.0, {"a": [null], 3: {}}]],
		typed,
	]
	for value in values:
		thing.anything = value
		await agreement(copy, thing, ^"anything")
	assert_true(copy.anything.is_same_typed(typed))


func test_r8_a_container_changed_in_place_arrives_whole_however_large():
	var client := await join(HARSH)
	var thing := world.spawn(replicated(Thing.new(), {properties = ["anything", "items"]}))
	var copy := await arrival(client, thing)
	thing.anything = {"bag": []}
	for i in 60:
		thing.anything.bag.append("item %d " % i + "x".repeat(1000))
		thing.items.append(i)
		await ticks(1)
		var bag: Array = copy.anything.bag if copy.anything else []
		assert_eq(bag, thing.anything.bag.slice(0, bag.size()), "it is one that the server had")
	await agreement(copy, thing, ^"anything")
	assert_eq(copy.items, thing.items)


func test_child_and_sub_properties():
	var client := await join()
	var listed := ["Label:text", "Label:modulate:a", "aim:y", "Label:metadata/run"]
	var label := build(Label3D.new(), {"name": "Label", "metadata/run": 0})
	var thing := world.spawn(replicated(Thing.new(), {properties = listed}, [label]))
	var copy := await arrival(client, thing)
	build(
		thing.get_node("Label"), {"text": "hi", "modulate": Color(0, 0, 0, 0.5), "metadata/run": 3}
	)
	thing.aim = Vector3(1, 2, 3)
	await until(func(): return copy.aim.y == 2)
	var copied := copy.get_node("Label")
	assert_eq(
		[copied.text, copied.modulate, copied.get_meta("run")], ["hi", Color(1, 1, 1, 0.5), 3]
	)
	assert_eq(copy.aim, Vector3(0, 2, 0))


func test_transform_parts_follow_their_switches_in_3d_and_2d():
	var client := await join()
	for flat in [false, true]:
		for settings in [
			{}, {sync_scale = true}, {sync_rotation = false}, {sync_transform = false}
		]:
			var thing := world.spawn(replicated(Node2D.new() if flat else Node3D.new(), settings))
			var copy := await arrival(client, thing)
			var rest := [copy.position, copy.rotation, copy.scale]
			thing.position = Vector2(70.3, -5) if flat else Vector3(1.2345, -2, 3)
			thing.rotation = 2.5 if flat else Vector3(0.3, 2.5, -1)
			thing.scale = Vector2(-2, 3) if flat else Vector3(2, 3, 4)
			await seconds(0.3)
			var moves: bool = settings.get("sync_transform", true)
			var turns: bool = moves and settings.get("sync_rotation", true)
			assert_near(
				copy.position, thing.position if moves else rest[0], 0.04 if flat else 0.001
			)
			assert_near(copy.rotation, thing.rotation if turns else rest[1], 0.002)
			var unscaled = rest[2] * thing.scale.sign() if turns else rest[2]
			assert_near(copy.scale, thing.scale if "sync_scale" in settings else unscaled, 0.001)


func test_quantised_values_are_rounded_and_clamped():
	var client := await join()
	var quantize := {"blend": [0, 1, 2], "aim": [-1, 1, 8], "health": [0, 255, 8]}
	var settings := {properties = quantize.keys(), quantize = quantize, position_precision = 0.5}
	var thing := world.spawn(replicated(Thing.new(), settings))
	var copy := await arrival(client, thing)
	build(thing, {blend = 0.4, aim = Vector3(0, 5, -1), health = 77, position = Vector3(1.3, 0, 0)})
	await until(func(): return copy.health == 77)
	assert_near(copy.blend, 1.0 / 3.0, 1e-6)
	assert_eq([copy.aim, copy.position], [Vector3(0, 1, -1), Vector3(1.5, 0, 0)])


func test_owner_only_properties_follow_the_owner():
	var first := await join(TYPICAL)
	var second := await join(TYPICAL)
	var scene := replicated(Thing.new(), {owner_only_properties = ["secret"]})
	var thing := world.spawn(scene, id_of(first), null, null, {secret = "ace"})
	assert_eq((await arrival(first, thing)).secret, "ace")
	assert_eq((await arrival(second, thing)).secret, "")
	world.set_owner_peer(thing, id_of(second))
	thing.secret = "king"
	await agreement(copy_of(second, thing), thing, ^"secret")
	await seconds(1)
	assert_eq(copy_of(first, thing).secret, "ace")


func test_property_changed_gives_the_old_value_on_both_sides():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), {properties = ["health"]}))
	var copy := await arrival(client, thing)
	var here := record(thing.get_node("TandemReplica").property_changed)
	var there := record(copy.get_node("TandemReplica").property_changed)
	for health in [80, 60]:
		thing.health = health
		await seconds(1)
	assert_eq(here, [["health", 100], ["health", 80]])
	assert_eq(there, here)


func test_motion_is_smooth_over_a_bad_link_and_properties_keep_step_with_it():
	var client := await join(TYPICAL)
	var settings := {properties = ["health", "blend"], interpolated_properties = ["blend"]}
	var thing := world.spawn(replicated(Thing.new(), settings))
	var copy := await arrival(client, thing)
	world.snapshot_rate = 20
	world.ticked.connect(
		func(_tick):
			thing.position.x += 0.1
			thing.health = roundi(thing.position.x * 10)
			thing.blend = thing.position.x
	)
	await seconds(3)
	var steps := []
	var blended := 0
	for i in 600:
		var before: float = copy.position.x
		await frames(1)
		steps.append(copy.position.x - before)
		assert_between(copy.position.x * 10 - copy.health, -0.02, 9.02)
		blended += int(absf(copy.blend - copy.position.x) < 0.002)
	assert_between(steps.min(), 0.09, 0.11)
	assert_between(steps.max(), 0.09, 0.11)
	assert_between(blended, 560, 600)


func test_the_delay_adapts_to_the_jitter():
	var delays := []
	var thing := world.spawn(replicated(Thing.new()))
	thing.step = Vector3.RIGHT
	var client := await join()
	for jitter_ms in [0.0, 200.0, 0.0]:
		link_of(client).jitter_ms = jitter_ms
		await seconds(15)
		delays.append(world.tick - world_of(client).get_view_time())
	assert_between(delays[0], 0.5, 3.0)
	assert_between(delays[1], 6.0, 12.0)
	assert_between(delays[2], 0.5, 3.0)


func test_a_gap_is_bridged_only_briefly():
	var client := await join()
	var thing := world.spawn(replicated(Thing.new()))
	var copy := await arrival(client, thing)
	thing.step = Vector3(0.1, 0, 0)
	await seconds(1)
	link_of(client).loss = 1.0
	var last_sent: float = thing.position.x
	await seconds(1)
	assert_near(copy.position.x - last_sent, 0.6, 0.11)
	thing.step = Vector3.ZERO
	link_of(client).loss = 0.0
	await agreement(copy, thing, ^"position")


func test_a_teleport_is_never_seen_on_the_way():
	var client := await join(TYPICAL)
	world.snapshot_rate = 10
	var thing := world.spawn(replicated(Thing.new()))
	var copy := await arrival(client, thing)
	thing.step = Vector3(0, 0.01, 0)
	await seconds(1)
	thing.position.x = 100
	thing.get_node("TandemReplica").teleport()
	var seen := {}
	for i in 60:
		await frames(1)
		seen[copy.position.x] = true
	assert_eq(seen.keys(), [0.0, 100.0])


func test_r10_extreme_values_harm_nothing_else():
	var client := await join(TYPICAL)
	var scene := replicated(Thing.new(), {properties = ["blend"]})
	var things := [world.spawn(scene), world.spawn(scene), world.spawn(scene)]
	await arrival(client, things[2])
	expect_error("NaN or infinite")
	build(things[0], {position = Vector3(NAN, 0, INF), blend = NAN})
	things[1].position = Vector3(100_000.25, 0, -100_000)
	things[2].position = Vector3(1, 2, 3)
	await seconds(2)
	assert_eq(copy_of(client, things[0]).position, Vector3.ZERO)
	assert_true(is_nan(copy_of(client, things[0]).blend))
	assert_eq(copy_of(client, things[1]).position, things[1].position)
	assert_eq(copy_of(client, things[2]).position, things[2].position)


func test_each_mistake_is_reported_once_and_the_rest_replicates():
	var client := await join()
	var mistakes := [
		'"absent" is not replicated: there is no property',
		'there is no child "Nobody"',
		'"multiplayer" is not replicated: it cannot be set',
		'the quantize entry for "blend" is ignored: min must be less than max',
		'the quantize entry for "secret" is ignored',
		'keep the last good value of "anything": it is nested more than 32 deep',
	]
	mistakes.map(expect_error)
	var settings := {
		properties = ["absent", "Nobody:x", "multiplayer", "blend", "secret", "anything"],
		quantize = {"blend": [1, 0, 8], "secret": [0, 1, 8]},
	}
	var scene := replicated(Thing.new(), settings)
	var thing := world.spawn(scene)
	await ticks(2)
	world.spawn(scene)
	var copy := await arrival(client, thing)
	for i in 33:
		thing.anything = [thing.anything]
	thing.blend = 7.0
	await agreement(copy, thing, ^"blend")
	await seconds(0.5)
	assert_eq(mistakes.map(error_count), [1, 1, 1, 1, 1, 1])
	thing.anything = thing.anything[0]
	await agreement(copy, thing, ^"anything")


func test_c3_pausing_and_slowing_time_do_not_stop_replication():
	var client := await join(TYPICAL)
	var thing := world.spawn(replicated(Thing.new(), {properties = ["health"]}))
	var copy := await arrival(client, thing)
	after(func(): get_tree().paused = false)
	after(func(): Engine.time_scale = 1.0)
	get_tree().paused = true
	thing.health = 5
	await agreement(copy, thing, ^"health")
	get_tree().paused = false
	Engine.time_scale = 0.25
	thing.position.x = 3
	await agreement(copy, thing, ^"position")
