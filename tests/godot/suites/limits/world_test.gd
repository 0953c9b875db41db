extends WorldTestCase
## The world's limits in docs/limits.md: at each it works, and past it the refusal says why.

const FIXED_FPS := 60
const MIB := 1 << 20

var client: Node
var heard := []


class Wide:
	extends Node

	var numbers := {}

	func _get(property):
		return numbers.get(property, 0) if property.begins_with("n_") else null

	func _set(property, value):
		if property.begins_with("n_"):
			numbers[property] = value
		return property.begins_with("n_")


class Pad:
	extends TandemInput

	@export var word := ""


func before_each():
	super()
	client = await join()
	for branch in [server, client]:
		world_of(branch).register_rpc("take", heard.append)


func test_the_size_of_a_call():
	# A list with one text in it takes eight bytes more than the text.
	var most := 16_383 * 1024
	await _assert_edge("x".repeat(most - 8), "x".repeat(most - 7), "larger than %d bytes" % most)


func test_the_number_of_elements_in_a_value():
	var texts := PackedStringArray()
	texts.resize(4 * MIB - 1)
	await _assert_edge(texts, texts + PackedStringArray([""]), "more than 4194304 elements")


func test_the_depth_of_a_value():
	await _assert_edge(_nested(31), _nested(32), "nested more than 32 deep")


func test_a_value_that_is_small_in_memory_and_vast_when_written_out_is_refused_early():
	var texts := PackedStringArray()
	texts.resize(600)
	texts.fill("x".repeat(MIB >> 1))
	var doubled := [0]
	for i in 30:
		doubled = [doubled, doubled]
	var peak := peak_memory_kb()
	["larger than 16776192 bytes", "more than 4194304 elements"].map(expect_error)
	for value in [texts, doubled]:
		assert_eq(world_of(client).call_rpc("take", [value]), ERR_INVALID_PARAMETER)
	assert_between(peak_memory_kb() - peak, 0, 50_000)


func test_a_property_past_its_size_keeps_its_last_value():
	var thing := world.spawn(replicated(Thing.new(), {properties = ["anything", "health"]}))
	var copy := await arrival(client, thing)
	thing.anything = "x".repeat(MIB - 4)
	await agreement(copy, thing, "anything")
	expect_error("larger than 1048576 bytes")
	thing.anything += "x"
	thing.health = 1
	await agreement(copy, thing, "health")
	assert_eq(copy.anything.length(), MIB - 4)


func test_the_length_of_a_name():
	var longest := "n".repeat(256)
	for branch in [server, client]:
		world_of(branch).register_rpc(longest, heard.append)
	assert_eq(world_of(client).call_rpc(longest, [1]), OK)
	await until(func(): return heard == [1])
	expect_error("256 bytes")
	allow_error("call register_rpc()")
	world_of(client).register_rpc(longest + "n", heard.append)
	assert_ne(world_of(client).call_rpc(longest + "n", [2]), OK)


func test_the_number_of_properties():
	for count in [250, 251]:
		var names := range(count).map(func(i): return "n_%d" % i)
		if count > 250:
			expect_error("only the first 250 properties")
			allow_error('this side lists "n_250"')
		var wide := world.spawn(replicated(Wide.new(), {properties = names}))
		var copy := await arrival(client, wide)
		for property in names:
			wide.set(property, 5)
		await agreement(copy, wide, "n_249")
		assert_eq(copy.numbers.values().count(5), 250)


func test_the_size_of_an_input_and_of_all_a_players():
	var pads := range(4).map(func(i): return build(Pad.new(), {name = "Pad%d" % i}))
	var car := world.spawn(replicated(Node.new(), {}, pads), id_of(client))
	var copy := await arrival(client, car)
	var lengths_after := func(sent: Array):
		for i in 4:
			copy.get_node("Pad%d" % i).word = "x".repeat(sent[i])
		await seconds(1)
		return range(4).map(func(i): return car.get_node("Pad%d" % i).word.length())
	for fitting in [[251, 0, 0, 0], [239, 239, 239, 239]]:
		assert_eq(await lengths_after.call(fitting), fitting)
	expect_error("over 256 bytes or takes this player's over 1000")
	assert_eq(await lengths_after.call([252, 1, 1, 1]), [0, 1, 1, 1])
	assert_eq(await lengths_after.call([239, 239, 239, 240]), [239, 239, 239, 0])


func test_calls_wait_their_turn_up_to_a_number():
	assert_eq(_call_until_refused(0), 8192)
	await seconds(0.1)
	assert_between(heard.size(), 1000, 1120)
	await until(func(): return heard.size() == 8192)
	await _assert_expelled_by_two_bursts(0)


func test_calls_wait_their_turn_up_to_a_size():
	var half := "x".repeat((MIB >> 1) - 40)
	# The last may overdraw the 8 MiB. Five pass at once, since the last may overdraw the 2 MiB.
	assert_eq(_call_until_refused(half), 17)
	await seconds(0.1)
	assert_eq(heard.size(), 5)
	await until(func(): return heard.size() == 17)
	await _assert_expelled_by_two_bursts(half)


func test_what_a_client_may_leave_unconfirmed():
	world.register_rpc("push", func(_text): pass, TandemWorld.TARGET_OTHERS)
	world_of(client).register_rpc("push", func(_text): pass)
	link_of(client).stalled = true
	var text := "x".repeat(MIB - 100)
	for i in 30:
		assert_eq(world.call_rpc("push", [text]), OK)
	expect_error("still waits for peer")
	assert_eq(world.call_rpc("push", [text]), ERR_BUSY)
	await seconds(0.2)
	assert_eq(server.multiplayer.get_peers().size(), 1)


func test_a_client_that_falls_behind_over_time_is_dropped():
	world.register_rpc("push", func(_text): pass, TandemWorld.TARGET_OTHERS)
	world_of(client).register_rpc("push", func(_text): pass)
	link_of(client).stalled = true
	var text := "x".repeat(MIB - 100)
	for i in 32:
		assert_eq(world.call_rpc("push", [text]), OK)
		await ticks(30)
	assert_eq(server.multiplayer.get_peers().size(), 1)
	expect_error("Disconnecting peer")
	world.call_rpc("push", [text])
	await until(func(): return server.multiplayer.get_peers().is_empty(), 1.0)


func test_calls_to_a_server_that_never_greets():
	for case in [[8192, 0], [8, "x".repeat(MIB - 100)]]:
		var caller := world_of(await _join_stock_server())
		caller.register_rpc("take", heard.append)
		var results := range(case[0]).map(func(_i): return caller.call_rpc("take", [case[1]]))
		assert_eq(results.count(OK), case[0])
		expect_error("has not answered")
		assert_eq(caller.call_rpc("take", [case[1]]), ERR_BUSY)


func test_requests_to_a_server_that_never_greets():
	var session: TandemSession = (await _join_stock_server()).multiplayer.session
	assert_eq(range(16).map(func(_i): return session.set_ready(true)).count(OK), 16)
	expect_error("whose server uses Tandem")
	assert_ne(session.set_ready(true), OK)


func _join_stock_server() -> Node:
	var stock := add_branch("Stock", SceneMultiplayer.new())
	stock.multiplayer.multiplayer_peer = VirtualPeer.new()
	var branch := add_branch("Client")
	branch.multiplayer.multiplayer_peer = link_of(stock).make_client(2)
	await until(func(): return 1 in branch.multiplayer.get_peers())
	return branch


func _nested(depth: int) -> Array:
	return [_nested(depth - 1)] if depth > 1 else []


func _assert_edge(largest: Variant, too_large: Variant, refusal: String):
	assert_eq(world_of(client).call_rpc("take", [largest]), OK)
	await until(func(): return heard == [largest])
	expect_error(refusal)
	assert_eq(world_of(client).call_rpc("take", [too_large]), ERR_INVALID_PARAMETER)


## Returns how many calls were accepted.
func _call_until_refused(value: Variant) -> int:
	expect_error("too many calls wait on the server")
	var count := 0
	while count < 20_000 and world_of(client).call_rpc("take", [value]) == OK:
		count += 1
	return count


## Makes a client's calls arrive as if it had ignored its pacing.
func _assert_expelled_by_two_bursts(value: Variant):
	var uplink := link_of(server)
	uplink.stalled = true
	for burst in 2:
		await seconds(6.0)
		_call_until_refused(value)
	expect_error("more calls than the server allows")
	uplink.stalled = false
	await until(func(): return server.multiplayer.get_peers().is_empty(), 1.0)
