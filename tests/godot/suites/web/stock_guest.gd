extends NetworkTestCase
## Joins with Godot's own API and peer, and answers a packet.


func run(url):
	var api := SceneMultiplayer.new()
	add_branch("Stock", api)
	var packets := record(api.peer_packet)
	var peer := WebSocketMultiplayerPeer.new()
	assert_eq(peer.create_client(url), OK)
	api.multiplayer_peer = peer
	await until(func(): return [1, PackedByteArray([1, 2, 3])] in packets, 60.0)
	api.send_bytes(PackedByteArray([4, 5]), 1)
	await parent.receive("leave")
