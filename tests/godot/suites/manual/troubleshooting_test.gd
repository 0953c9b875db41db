extends NetworkTestCase
## Provokes the engine's messages that docs/troubleshooting.md quotes.


func test_the_stock_type_does_not_fit():
	assert_eq(multiplayer as SceneMultiplayer, null)
	expect_error(
		"Trying to assign value of type 'TandemMultiplayer' to a variable of type 'SceneMultiplayer'"
	)
	_assign_to_stock_type.call()


func test_a_stock_api_has_no_session():
	expect_error("Invalid access to property or key 'session' on a base object of type")
	_read_session.call(add_branch("Stock", SceneMultiplayer.new()))


func test_calls_that_come_too_early_from_the_wrong_peer_or_with_wrong_arguments():
	var server := host_session()
	var client := add_branch("Client")
	for branch in [server, client]:
		var node := Node.new()
		node.name = "Plain"
		node.rpc_config("set_process", {rpc_mode = MultiplayerAPI.RPC_MODE_AUTHORITY})
		node.rpc_config("set_process_priority", {rpc_mode = MultiplayerAPI.RPC_MODE_ANY_PEER})
		branch.add_child(node)
	var caller := client.get_node("Plain")
	client.multiplayer.session.join("%s:%d" % [LOOPBACK, port])
	expect_error("Trying to call an RPC via a multiplayer peer which is not connected")
	caller.rpc("set_process_priority", 1)
	await until(client.multiplayer.session.is_client)

	expect_error("is not allowed on node")
	caller.rpc("set_process", true)
	expect_error("Cannot convert argument")
	caller.rpc("set_process_priority", Vector2.ONE)
	expect_error("Method expected 1 argument(s), but called with 0")
	caller.rpc("set_process_priority")
	await until(func(): return error_count("Method expected 1 argument(s), but called with 0") > 0)


func _assign_to_stock_type() -> void:
	var api: SceneMultiplayer = multiplayer
	fail(str(api))


func _read_session(branch: Node) -> void:
	fail(str(branch.multiplayer.session))
