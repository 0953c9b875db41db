extends "parity_case.gd"

var payload := PackedByteArray([1])


func _note_state(branch: Node):
	var peer := branch.multiplayer.multiplayer_peer
	var state := [peer.get_connection_status(), api(branch).has_multiplayer_peer()]
	if peer.get_connection_status() != MultiplayerPeer.CONNECTION_DISCONNECTED:
		state += [api(branch).is_server(), api(branch).get_peers()]
	note(branch, "state", state + [peer is OfflineMultiplayerPeer])


func test_joining_and_leaving():
	await compare(_joining_and_leaving)


func _joining_and_leaving():
	_note_state(server)
	await connect_all()
	for branch in [server, ann, bob]:
		_note_state(branch)
		note(branch, "id", id(branch))
	api(ann).multiplayer_peer.close()
	await hear(3)
	_note_state(ann)
	open(ann)
	await hear(5)
	api(bob).multiplayer_peer.close()
	await hear(3)
	api(server).multiplayer_peer.close()
	await hear(3)
	_note_state(server)
	_note_state(ann)


func test_dropping_the_peer():
	await compare(_dropping_the_peer)


func _dropping_the_peer():
	await connect_all()
	api(ann).multiplayer_peer = null
	await hear(2)
	note(ann, "has peer", api(ann).has_multiplayer_peer())
	await refused(ann, "Unable to get unique ID", api(ann).get_unique_id)
	await refused(ann, "Assume no peers", api(ann).get_peers)
	await refused(ann, "Unable to set", api(ann).set_refuse_new_connections.bind(true))
	var closed := ENetMultiplayerPeer.new()
	await refused(ann, "must be connecting or", api(ann).set_multiplayer_peer.bind(closed))
	api(ann).multiplayer_peer = OfflineMultiplayerPeer.new()
	_note_state(ann)


func test_disconnecting_a_peer():
	await compare(_disconnecting)


func _disconnecting():
	open(server)
	open(ann)
	await hear(3)
	api(server).disconnect_peer(id(ann))
	_note_state(server)
	await hear(2)
	open(bob)
	await hear(3)
	api(server).multiplayer_peer.disconnect_peer(id(bob))
	await hear(3)
	_note_state(server)


func test_refusing_new_connections():
	await compare(_refusing)


func _refusing():
	open(server)
	api(server).refuse_new_connections = true
	note(server, "on the peer", api(server).multiplayer_peer.refuse_new_connections)
	# What the refused client sees is up to the transport: stock ENet's believes it is connected.
	api(ann).set_block_signals(true)
	open(ann)
	await ticks(30)
	await hear(0)
	note(server, "peers", api(server).get_peers())
	api(ann).multiplayer_peer = null
	api(server).refuse_new_connections = false
	open(bob)
	await hear(3)


func _require_authentication(branch: Node):
	api(branch).auth_timeout = 0
	api(branch).auth_callback = func(peer, data): event(branch, "auth", [peer, data])


func test_authentication():
	await compare(_authentication)


func _authentication():
	_require_authentication(server)
	_require_authentication(ann)
	open(server)
	open(ann)
	await hear(2)
	note(server, "pending", api(server).get_authenticating_peers())
	note(ann, "sent", api(ann).send_auth(1, payload))
	note(server, "sent", api(server).send_auth(id(ann), PackedByteArray([3, 2])))
	await hear(2)
	await refused(server, "pending_peers.has", api(server).send_auth.bind(99, payload))
	await refused(server, "is_empty", api(server).send_auth.bind(id(ann), PackedByteArray()))
	await refused(ann, "SYS_COMMAND_AUTH", api(ann).multiplayer_peer.put_packet.bind(payload))
	note(server, "completed", api(server).complete_auth(id(ann)))
	await refused(server, "already marked", api(server).complete_auth.bind(id(ann)))
	await hear(0)
	note(ann, "completed", api(ann).complete_auth(1))
	await hear(3)
	note(server, "pending", api(server).get_authenticating_peers())
	api(ann).send_bytes(payload)
	await hear(1)


func test_failed_authentication():
	await compare(_failed_authentication)


func _failed_authentication():
	for branch in [server, ann, bob]:
		_require_authentication(branch)
	open(server)
	open(ann)
	await hear(2)
	api(server).disconnect_peer(id(ann))
	await hear(2)
	open(bob)
	await hear(2)
	api(server).auth_timeout = 0.01
	await hear(3)
	note(server, "pending", api(server).get_authenticating_peers())


func test_clear():
	await compare(_clear)


func _clear():
	await connect_all()
	api(server).clear()
	_note_state(server)
	await hear(0)
	note(server, "sent", api(server).send_bytes(payload))
	await refused(ann, "connected_peers.has", api(ann).send_bytes.bind(payload, 1))


func test_manual_polling():
	await compare(_manual_polling)


func _manual_polling():
	await connect_all()
	get_tree().multiplayer_poll = false
	api(server).send_bytes(payload)
	api(server).poll()
	await ticks(10)
	await hear(0)
	for branch in [ann, bob]:
		var packets := record(api(branch).peer_packet)
		await until(func(): return api(branch).poll() == OK and packets.size() == 1)
		await hear(1)
	note(server, "polled", api(server).poll())
	get_tree().multiplayer_poll = true


func test_a_paused_tree_keeps_polling():
	await compare(_paused)


func _paused():
	get_tree().paused = true
	await connect_all()
	api(ann).send_bytes(payload)
	await hear(2)
	get_tree().paused = false
