extends WorldTestCase
## Which of an object's inputs its tick function is given.

const FIXED_FPS := 60


class Pedal:
	extends TandemInput

	@export var mark := 1


class Horn:
	extends TandemInput

	@export var mark := 2


class Car:
	extends Node3D

	var given: Variant

	func _tandem_tick(input, _delta: float) -> void:
		given = input.get("mark")


class Walker:
	extends Node3D

	var given: Variant

	func _tandem_tick(input: PlayerInput, _delta: float) -> void:
		given = input.get_script()


## Returns what the tick function is given on the server and on the owner.
func given(root: Node, second: Node, input_node := ^"") -> Array:
	var client := await join()
	var parts := [
		build(TandemPredictor.new(), {input_node = input_node}),
		build(Pedal.new(), {name = "First"}),
		build(second, {name = "Second"}),
	]
	var thing := world.spawn(replicated(root, {}, parts), id_of(client))
	var copy := await arrival(client, thing)
	await until(func(): return thing.given != null and copy.given != null)
	return [thing.given, copy.given]


func test_input_node_chooses():
	assert_eq(await given(Car.new(), Horn.new(), ^"../Second"), [2, 2])


func test_the_type_of_the_parameter_chooses():
	var input := PlayerInput.new()
	for action in ["left", "right", "forward", "back", "jump"]:
		assert_true(InputMap.has_action(action), "its _gather() reads " + action)
	assert_eq(await given(Walker.new(), input), [PlayerInput, PlayerInput])


func test_with_nothing_to_choose_by_it_is_the_first_and_says_so():
	expect_error('could be given any of 2 inputs, and gets "First"')
	assert_eq(await given(Car.new(), Horn.new()), [1, 1])


func test_an_input_node_that_is_no_input_is_reported():
	expect_error('input_node, "..", is not a TandemInput of this object')
	assert_eq(await given(Car.new(), Horn.new(), ^".."), [1, 1])
