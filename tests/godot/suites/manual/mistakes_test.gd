extends WorldTestCase
## Slips of a first game. Each gets one error that names the fix, or is taken as it was meant.

const FIXED_FPS := 60


class WithoutInput:
	extends Node3D

	func _tandem_tick(_delta: float) -> void:
		pass


class Typed:
	extends Node3D

	func _tandem_tick(_input: TandemInput, _delta: float) -> void:
		pass


class WithDelta:
	extends TandemInput

	@export var move: Vector2

	func _gather(_delta: float) -> void:
		pass


func assert_said_once(scene: PackedScene, text: String) -> void:
	expect_error(text)
	world.spawn(scene)
	var bystander := world.spawn(replicated(Node3D.new()))
	var copy := await arrival(await join(), bystander)
	bystander.position.x = 3
	await agreement(copy, bystander, ^"position")
	assert_eq(error_count(text), 1)


func test_a_tick_function_without_its_input():
	var scene := replicated(WithoutInput.new(), {}, [TandemPredictor.new(), TandemInput.new()])
	await assert_said_once(scene, "cannot be called with its TandemInput and a float")


func test_a_typed_input_without_an_input_node():
	var scene := replicated(Typed.new(), {}, [TandemPredictor.new()])
	await assert_said_once(scene, "since it has no TandemInput")


func test_a_gather_function_with_an_argument():
	var scene := replicated(Node3D.new(), {}, [WithDelta.new()])
	await assert_said_once(scene, "_gather() must take no arguments")


func test_clients_follow_to_a_scene_whose_path_is_not_plain():
	var client := await join()
	var loads := record(client.multiplayer.session.scene_loaded)
	for path in ["suites/session/level.tscn", "res://suites/manual/../session/level.tscn"]:
		loads.clear()
		assert_eq(server.multiplayer.session.change_scene(path), OK)
		await until(func(): return not loads.is_empty())
		assert_eq(loads, [["res://suites/session/level.tscn"]])


func test_a_step_function_without_the_node():
	expect_error("must take the node, a PackedByteArray and delta")
	world.predict(world.spawn(replicated(Node3D.new())), func(_input, _delta): fail("it ran"))
	await ticks(5)
	assert_eq(error_count("must take the node, a PackedByteArray and delta"), 1)


func test_a_named_call_whose_function_leaves_out_the_node():
	var heard := []
	world.register_rpc("emote", func(emote: String, times := 1): heard.append([emote, times]))
	world.call_rpc("emote", ["nod"])
	expect_error("A call with a node passes that node first")
	world.call_rpc("emote", ["wave"], world.spawn(replicated(Node3D.new())))
	await ticks(2)
	assert_eq(heard, [["nod", 1]])


func test_an_ownership_filter_without_the_peer():
	var client := await join()
	var crate := world.spawn(replicated(Node3D.new()))
	crate.get_node("TandemReplica").ownership_filter = func(): return true
	expect_error("its ownership_filter must take one argument")
	world_of(client).request_ownership(await arrival(client, crate))
	await seconds(1)
	assert_eq(world.get_owner_peer(crate), 1)


func test_a_spawn_function_that_returns_the_scene():
	var scene := replicated(Node3D.new())
	expect_error("Call instantiate() on a scene")
	server.add_child(build(TandemPlayerSpawner.new(), {spawn_function = func(_peer): return scene}))
	await ticks(3)
