extends "parity_case.gd"

const MODES := [
	MultiplayerPeer.TRANSFER_MODE_UNRELIABLE,
	MultiplayerPeer.TRANSFER_MODE_UNRELIABLE_ORDERED,
	MultiplayerPeer.TRANSFER_MODE_RELIABLE,
]

var payload := PackedByteArray([1, 2, 3])


func test_targets():
	await compare(_targets)


func _targets():
	await connect_all()
	for case in [
		[server, 0, 2],
		[server, id(ann), 1],
		[server, -id(ann), 1],
		[ann, 1, 1],
		[ann, 0, 2],
		[ann, id(bob), 1],
		[ann, -1, 1],
		[ann, -id(bob), 1],
	]:
		note(case[0], "sent", api(case[0]).send_bytes(payload, case[1]))
		await hear(case[2])


func test_modes_and_channels():
	await compare(_modes_and_channels)


func _modes_and_channels():
	tapped = true
	await connect_all()
	for mode in MODES:
		for channel in [0, 1, 7]:
			note(server, "sent", api(server).send_bytes(payload, id(ann), mode, channel))
			note(bob, "sent", api(bob).send_bytes(payload, 1, mode, channel))
			await hear(2)
	for branch in [server, bob]:
		note(branch, "wire", taps[branch.name].take())


func test_relaying_keeps_mode_and_channel():
	await compare(_relayed_modes)


func _relayed_modes():
	tapped = true
	await connect_all()
	taps.Server.take()
	for mode in MODES:
		for channel in [0, 3]:
			api(ann).send_bytes(payload, id(bob), mode, channel)
			await hear(1)
			var packets: Array = taps.Server.take()
			if relays_for_stock_enet():
				# TandemPeer cannot read a stock packet's mode, and picks one that is no weaker.
				assert_between(packets[0][1], mode, MultiplayerPeer.TRANSFER_MODE_RELIABLE)
				packets[0][1] = mode
			note(server, "wire", packets)


func test_any_first_byte():
	await compare(_any_first_byte)


func _any_first_byte():
	await connect_all()
	for first in 256:
		api(server).send_bytes(PackedByteArray([first]), id(ann))
		api(ann).send_bytes(PackedByteArray([first, 0, 0, 0, 0, 0, 0, 0, 0, first]), id(bob))
		api(bob).send_bytes(PackedByteArray([first, first]), 1)
	await hear(3 * 256)


func test_a_megabyte():
	await compare(_a_megabyte)


func _a_megabyte():
	await connect_all()
	var random := RandomNumberGenerator.new()
	random.seed = 1
	# A stock WebSocket peer takes no more than its buffer holds.
	var words := PackedInt32Array()
	for i in 15_000 if uses_websocket() else 1 << 18:
		words.append(random.randi())
	note(server, "sent", api(server).send_bytes(words.to_byte_array(), id(ann)))
	api(server).send_bytes(payload, id(ann))
	await hear(2)
	note(ann, "sent", api(ann).send_bytes(words.to_byte_array(), id(bob)))
	await hear(1)


func test_refusals():
	await compare(_refusals)


func _refusals():
	note(bob, "offline", api(bob).send_bytes(payload))
	api(bob).multiplayer_peer = null
	await refused(bob, "no multiplayer peer is active", api(bob).send_bytes.bind(payload))
	open(server)
	open(ann)
	await refused(ann, "which is not connected", api(ann).send_bytes.bind(payload))
	await hear(3)
	await refused(server, "empty raw packet", api(server).send_bytes.bind(PackedByteArray()))
	await refused(server, "connected_peers.has", api(server).send_bytes.bind(payload, 99))


func test_without_relaying():
	await compare(_without_relaying)


func _without_relaying():
	for branch in [server, ann, bob]:
		api(branch).server_relay = false
	await connect_all()
	for branch in [server, ann, bob]:
		note(branch, "peers", api(branch).get_peers())
	note(ann, "sent", api(ann).send_bytes(payload))
	await hear(1)
	await refused(ann, "connected_peers.has", api(ann).send_bytes.bind(payload, id(bob)))
	api(ann).server_relay = true
	await refused(ann, "!server_relay", api(ann).send_bytes.bind(payload, id(bob)))
