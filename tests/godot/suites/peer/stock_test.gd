extends NetworkTestCase
## TandemPeer against a separate Godot process that has no addon.

const Echo := preload("echo.gd")
const STOCK := "res://suites/peer/stock_process.gd"


func test_serves_a_stock_client():
	var server := start_server()
	var stock := launch(STOCK, {port = port}, false)
	await _play(server, stock)


func test_joins_a_stock_server():
	var stock := launch(STOCK, {}, false)
	port = await stock.receive("port")
	await _play(await start_client(), stock)


func test_a_room_serves_a_stock_client_if_allowed():
	var server := add_branch()
	server.multiplayer.session.allow_stock_clients = true
	host_session(server)
	await _play(server, launch(STOCK, {port = port}, false))


func _play(branch: Node, stock: GodotProcess):
	var echo := Echo.new()
	branch.add_child(echo)
	var api := branch.multiplayer
	var packets := record(api.peer_packet)
	await until(func(): return not api.get_peers().is_empty(), 60.0)
	var other := api.get_peers()[0]

	for call_number in 200:
		echo.ask.rpc_id(other, call_number)
	await until(func(): return echo.answers.size() == 200)
	assert_eq(echo.answers, range(200))
	echo.ask_lightly.rpc_id(other, "light")
	await until(func(): return "light" in echo.answers)

	var large := Crypto.new().generate_random_bytes(300_000)
	api.send_bytes(large, other)
	await until(func(): return packets.any(func(packet): return packet == [other, large]))

	api.multiplayer_peer.close()
	assert_eq(await stock.result(), false, "whether the other process had the addon")
