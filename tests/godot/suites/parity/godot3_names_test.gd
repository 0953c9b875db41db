extends NetworkTestCase


class Callee:
	extends Node

	var senders := []

	@rpc("any_peer", "call_local", "reliable")
	func ping():
		senders.append(multiplayer.get_rpc_sender_id())


func before_each():
	peer_class = &"ENetMultiplayerPeer"


func test_offline_there_is_no_network():
	var api := TandemMultiplayer.new()
	assert_eq(api.network_peer, null)
	assert_false(api.has_network_peer())
	assert_false(api.is_network_server())
	assert_eq(api.get_network_connected_peers(), PackedInt32Array())
	assert_false(api.has_method("rset"))


func test_peers_and_signals():
	var server: TandemMultiplayer = add_branch().multiplayer
	var connected := record(server.network_peer_connected)
	var disconnected := record(server.network_peer_disconnected)
	var packets := record(server.network_peer_packet)
	server.network_peer = make_server_peer()
	assert_eq(server.multiplayer_peer, server.network_peer)
	var client: TandemMultiplayer = (await start_client()).multiplayer
	var id := client.get_network_unique_id()
	assert_eq(id, client.get_unique_id())
	assert_eq([server.has_network_peer(), server.is_network_server()], [true, true])
	assert_eq([client.has_network_peer(), client.is_network_server()], [true, false])
	assert_eq(server.get_network_connected_peers(), PackedInt32Array([id]))

	client.send_bytes(PackedByteArray([9]))
	await until(func(): return not packets.is_empty())
	client.network_peer = null
	await until(func(): return not disconnected.is_empty())
	assert_false(client.has_network_peer())
	assert_eq([connected, packets, disconnected], [[[id]], [[id, PackedByteArray([9])]], [[id]]])


func test_refusing():
	var server: TandemMultiplayer = start_server().multiplayer
	server.refuse_new_network_connections = true
	assert_true(server.multiplayer_peer.refuse_new_connections)
	server.refuse_new_connections = false
	assert_false(server.refuse_new_network_connections)


func test_sender_id_is_zero_outside_a_call():
	var callees := []
	for branch in [start_server(), await start_client()]:
		callees.append(Callee.new())
		callees[-1].name = "Callee"
		branch.add_child(callees[-1])
	callees[1].ping.rpc()
	await until(func(): return not callees[0].senders.is_empty())
	for callee in callees:
		assert_eq(callee.senders, [callees[1].multiplayer.get_unique_id()])
		assert_eq(callee.multiplayer.get_rpc_sender_id(), 0)
