extends WorldTestCase
## Input nodes and raw input, without prediction.

const FIXED_FPS := 60


class Pad:
	extends TandemInput

	@export var throttle := 0.5
	@export var aim := Vector3.ZERO
	@export var gear := 1
	@export var horn := false
	@export var word := ""

	var gathered := 0
	var events_seen := 0
	var honks := 0

	func _gather() -> void:
		gathered += 1

	func _input(_event: InputEvent) -> void:
		events_seen += 1

	func _physics_process(_delta: float) -> void:
		honks += int(horn)


class Keys:
	extends TandemInput

	@export var weapon := -1
	@export var keys := PackedByteArray()

	var presses := []

	func _physics_process(_delta: float) -> void:
		if weapon != -1 or keys:
			presses.append([weapon, Array(keys)])


class Broken:
	extends TandemInput

	@export var target: Node
	@export var speed := 0.0


func car(settings := {}) -> PackedScene:
	var pads := ["Pad", "Spare"].map(
		func(it): return build(Pad.new(), settings.merged({name = it}))
	)
	return replicated(Node3D.new(), {}, pads)


func test_the_server_has_the_owners_values_and_only_the_owner_gathers():
	var owning := await join(TYPICAL)
	var other := await join()
	var thing := world.spawn(car(), id_of(owning))
	var pads := [thing, await arrival(owning, thing), await arrival(other, thing)].map(
		func(it): return it.get_node("Pad")
	)
	build(pads[1], {throttle = 0.25, aim = Vector3.UP, gear = -3, word = "go"})
	pads[1].get_node("../Spare").gear = 8
	pads[2].gear = 5
	await seconds(1)
	for branch in [server, owning, other]:
		branch.push_input(InputEventKey.new())
	assert_eq(
		[pads[0].throttle, pads[0].aim, pads[0].gear, pads[0].word], [0.25, Vector3.UP, -3, "go"]
	)
	assert_eq(thing.get_node("Spare").gear, 8)
	assert_eq(pads.map(func(it): return it.is_local()), [false, true, false])
	assert_eq(pads.map(func(it): return it.gathered > 0), [false, true, false])
	assert_eq(pads.map(func(it): return it.events_seen), [0, 1, 0])


func test_p3_a_press_shows_in_one_tick_on_the_server_the_owner_and_a_host():
	var client := await join(HARSH)
	var things := [id_of(client), 1].map(func(id): return world.spawn(car({events = ["horn"]}), id))
	var pads := [await arrival(client, things[0]), things[1], things[0]].map(
		func(it): return it.get_node("Pad")
	)
	await seconds(2)
	for i in 200:
		await frames(1)
		link_of(client).loss = 1.0 if i % 20 > 16 else 0.1
		pads[0].horn = true
		pads[1].horn = true
		await frames(3)
	link_of(client).loss = 0.0
	await seconds(2)
	assert_eq(pads.map(func(it): return it.honks), [200, 200, 200])
	assert_true(world.get_input_stats(id_of(client)).late > 0)


func test_a_press_may_be_a_packed_array_or_rest_outside_its_range():
	var client := await join()
	var settings := {name = "Keys", events = ["weapon", "keys"], quantize = {"weapon": [0, 7, 3]}}
	var thing := world.spawn(replicated(Node3D.new(), {}, [build(Keys.new(), settings)]), 2)
	var own: Keys = (await arrival(client, thing)).get_node("Keys")
	await seconds(1)
	for number in 3:
		await frames(1)
		own.weapon = number
		own.keys.append(number)
		await seconds(0.5)
	assert_eq(thing.get_node("Keys").presses, [[0, [0]], [1, [1]], [2, [2]]])


func test_a_passengers_input_does_not_displace_the_drivers():
	var client := await join()
	var parts := [build(Node3D.new(), {name = "Seat"}), build(Pad.new(), {name = "Pad"})]
	var vehicle := world.spawn(replicated(Node3D.new(), {}, parts))
	await ticks(5)
	await arrival(client, world.spawn(car(), 1, null, vehicle.get_node("Seat")))
	var late := await join()
	await seconds(1)
	for driver in [client, late]:
		world.set_owner_peer(vehicle, id_of(driver))
		var pad := copy_of(driver, vehicle).get_node("Pad")
		pad.gear = id_of(driver)
		await agreement(vehicle.get_node("Pad"), pad, ^"gear")
		for passenger in vehicle.get_node("Seat").get_children():
			world.despawn(passenger)
		await seconds(1)


func test_a_paused_owner_sends_no_held_input():
	var client := await join()
	var thing := world.spawn(car(), id_of(client))
	var pad: Node = (await arrival(client, thing)).get_node("Pad")
	pad.throttle = 1.0
	server.process_mode = Node.PROCESS_MODE_ALWAYS
	after(func(): get_tree().paused = false)
	for case in [[true, Node.PROCESS_MODE_INHERIT, 0.5], [false, Node.PROCESS_MODE_DISABLED, 1.0]]:
		get_tree().paused = case[0]
		pad.process_mode = case[1]
		await seconds(1)
		assert_eq(thing.get_node("Pad").throttle, case[2])


func test_an_object_that_the_server_takes_back_holds_no_input():
	var client := await join()
	var thing := world.spawn(car(), id_of(client))
	var pad: Node = (await arrival(client, thing)).get_node("Pad")
	build(pad, {throttle = 1.0, gear = 4})
	await agreement(thing.get_node("Pad"), pad, ^"gear")
	world.set_owner_peer(thing, 1)
	pad = thing.get_node("Pad")
	pad.gear = 4
	await seconds(0.5)
	assert_eq([pad.throttle, pad.gear], [0.5, 4], "only what the server set since")


func test_input_is_clamped_and_never_non_finite():
	var client := await join()
	var thing := world.spawn(car({quantize = {"gear": [0, 7, 3]}}), id_of(client))
	var pad: Node = (await arrival(client, thing)).get_node("Pad")
	pad.aim = Vector3.ONE
	await agreement(thing.get_node("Pad"), pad, ^"aim")
	build(pad, {gear = 99, throttle = NAN, aim = Vector3(1, INF, 1)})
	await seconds(0.5)
	pad = thing.get_node("Pad")
	assert_eq([pad.gear, pad.throttle, pad.aim], [7, 0.5, Vector3.ZERO])


func test_raw_input_repeats_for_a_quarter_second_and_is_counted():
	var client := await join()
	world.set_input(PackedByteArray([1]))
	for value in 8:
		world_of(client).set_input(PackedByteArray([2, 10 - value]))
		await seconds(0.25)
	assert_eq(
		[world.get_input(1), world.get_input(2)], [PackedByteArray([1]), PackedByteArray([2, 3])]
	)
	assert_between(world.tick - world.get_view_time(2), 2, 7)
	var before := world.get_input_stats(2)
	link_of(client).loss = 1.0
	await seconds(0.2)
	assert_eq(world.get_input(2), PackedByteArray([2, 3]))
	await seconds(0.8)
	assert_eq(world.get_input(2), PackedByteArray())
	var counted := world.get_input_stats(2)
	assert_eq(counted.repeated - before.repeated, 15)
	assert_between(counted.missing - before.missing, 41, 45)
	assert_true(counted.received >= counted.applied and counted.duplicates > 0)


func test_input_that_stays_the_same_is_sent_seldom_and_serves_every_tick():
	var client := await join()
	world_of(client).set_input(PackedByteArray([2, 3]))
	await seconds(2)
	var before := world.get_input_stats(2)
	var first := world.tick
	await seconds(2)
	var counted := world.get_input_stats(2)
	assert_eq(counted.applied - before.applied, world.tick - first)
	assert_eq([counted.duplicates, counted.repeated], [before.duplicates, before.repeated])
	assert_eq(world.get_input(2), PackedByteArray([2, 3]))


func test_mistakes_are_named_and_the_rest_is_sent():
	var client := await join()
	['"target" cannot be sent as input', 'names "nope"', "its input is not sent"].map(expect_error)
	var broken := build(Broken.new(), {name = "Broken", events = ["nope"]})
	var pad := build(Pad.new(), {name = "Pad"})
	var thing := world.spawn(replicated(Node.new(), {}, [broken, pad]), id_of(client))
	var copy := await arrival(client, thing)
	copy.get_node("Pad").word = "x".repeat(300)
	copy.get_node("Broken").speed = 2.0
	await agreement(thing, copy, ^"name")
	await until(func(): return thing.get_node("Broken").speed == 2.0)
