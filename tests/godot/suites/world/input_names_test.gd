extends WorldTestCase
## Input variables go by name, and two peers that disagree on them are told.

const FIXED_FPS := 60


class Served:
	extends TandemInput

	@export var jump := false
	@export var crouch := false


class Reordered:
	extends TandemInput

	@export var crouch := false
	@export var jump := false


class Renamed:
	extends TandemInput

	@export var jump := false
	@export var sneak := false


## What the server reads while a client with this input holds jump.
func read_from(type: GDScript) -> Array:
	var client := add_branch("Client")
	var inputs := [Served.new(), type.new()]
	server.add_child(build(Node.new(), {name = "Pawn"}, [replica(), inputs[0]]))
	client.add_child(build(Node.new(), {name = "Pawn"}, [replica(), inputs[1]]))
	world.set_owner_peer(server.get_node("Pawn"), id_of(await join(CLEAN, client)))
	inputs[1].jump = true
	await seconds(1)
	return [inputs[0].jump, inputs[0].crouch]


func test_their_order_does_not_matter():
	assert_eq(await read_from(Reordered), [true, false])


func test_another_variable_is_an_error_and_no_input():
	expect_error("the server's has other variables")
	assert_eq(await read_from(Renamed), [false, false])
