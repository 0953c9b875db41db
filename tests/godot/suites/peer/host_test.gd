extends NetworkTestCase
## What games call on the stock peer's `host` and `get_peer()` works on a TandemPeer.

const MODES := [
	ENetConnection.COMPRESS_RANGE_CODER,
	ENetConnection.COMPRESS_FASTLZ,
	ENetConnection.COMPRESS_ZLIB,
	ENetConnection.COMPRESS_ZSTD,
]
const STOCK := &"ENetMultiplayerPeer"
const OWN := &"TandemPeer"

var _text := "Tandem and ENet. ".repeat(6000).to_ascii_buffer()


func test_each_compression_works_with_stock_peers_and_its_own():
	for mode in MODES:
		for classes in [[STOCK, OWN], [OWN, STOCK], [OWN, OWN]]:
			var server := add_branch().multiplayer
			var client := add_branch().multiplayer
			peer_class = classes[0]
			server.multiplayer_peer = make_server_peer()
			peer_class = classes[1]
			client.multiplayer_peer = make_client_peer()
			server.multiplayer_peer.host.compress(mode)
			client.multiplayer_peer.get_host().compress(mode)
			await until(func(): return server.get_peers() and client.get_peers())
			await _assert_compressed(server, client)
			remove_branches()


func test_a_room_can_be_compressed():
	var server := host_session().multiplayer
	var client := add_branch().multiplayer
	client.session.join("%s:%d" % [LOOPBACK, port])
	for api in [server, client]:
		api.multiplayer_peer.host.compress(ENetConnection.COMPRESS_ZSTD)
	await until(client.session.is_client)
	await _assert_compressed(server, client)


func test_a_connection_tells_its_address_and_round_trip():
	var server := start_server().multiplayer
	var client := (await start_client()).multiplayer
	var up: TandemPacketPeer = client.multiplayer_peer.get_peer(1)
	var down: TandemPacketPeer = server.multiplayer_peer.get_peer(client.get_unique_id())
	var own_port: int = client.multiplayer_peer.host.get_local_port()
	assert_eq([up.get_remote_address(), up.get_remote_port()], [LOOPBACK, port])
	assert_eq([down.get_remote_address(), down.get_remote_port()], [LOOPBACK, own_port])
	assert_eq([down.get_state(), down.get_channels()], [ENetPacketPeer.STATE_CONNECTED, 255])
	assert_eq(server.multiplayer_peer.host.get_peers().size(), 1)
	client.multiplayer_peer.set_simulation(200, 0, 0)
	up.ping_interval(20)
	await until(func(): return up.get_statistic(ENetPacketPeer.PEER_ROUND_TRIP_TIME) > 190, 30.0)

	var last_seen := []
	var note := func(id): last_seen.append(server.multiplayer_peer.get_peer(id).get_remote_port())
	server.peer_disconnected.connect(note)
	down.peer_disconnect()
	await until(func(): return not up.is_active())
	assert_eq([last_seen, down.is_active()], [[own_port], false])


func test_a_time_out_set_before_connecting_holds():
	var server := start_server().multiplayer
	var branch := add_branch()
	var peer := TandemPeer.new()
	peer.create_client(LOOPBACK, port)
	peer.host.compress(ENetConnection.COMPRESS_NONE)
	peer.get_peer(1).set_timeout(0, 500, 1000)
	branch.multiplayer.multiplayer_peer = peer
	await until(func(): return server.get_peers() and branch.multiplayer.get_peers())
	peer.set_simulation(0, 0, 100)
	await until(func(): return peer.host == null)
	assert_eq(server.get_peers().size(), 1, "the server waits for ENet's five seconds")


func test_each_mistake_is_named():
	var peer: TandemPeer = start_server().multiplayer.multiplayer_peer
	var client := (await start_client()).multiplayer
	var connection := peer.get_peer(client.get_unique_id())
	for words in [
		"to peer 7", "COMPRESS_", "HOST_", "PEER_", "timeout_min", "or more", "loss_burst"
	]:
		expect_error(words)
	assert_eq(peer.get_peer(7), null)
	peer.host.compress(5)
	peer.host.pop_statistic(4)
	connection.get_statistic(14)
	connection.set_timeout(0, 2, 1)
	peer.host.bandwidth_limit(-1)
	peer.set_simulation(0, 0, 0, 0, 0, 0.5)


func _assert_compressed(server: MultiplayerAPI, client: MultiplayerAPI):
	for pair in [[server, client], [client, server]]:
		var packets := record(pair[1].peer_packet)
		pair[0].send_bytes(_text)
		await until(func(): return packets)
		assert_true(packets[0][1] == _text)
		var host: Object = pair[0].multiplayer_peer.host
		assert_between(host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_DATA), 1000, 60_000)
