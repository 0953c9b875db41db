extends "room_case.gd"
## A reliable call that returned OK arrives: before an end, in a burst, and across a blackout.

const TcpRelay := preload("tcp_relay.gd")
const QUITTER := "res://suites/session/quitting_process.gd"

var _save := Crypto.new().generate_random_bytes(200_000)


class Inbox:
	extends Node
	var got := []

	@rpc("any_peer", "reliable")
	func take(value):
		got.append(value)

	@rpc("any_peer", "reliable", "call_remote", 2)
	func take_aside(value):
		got.append(value)


func test_what_is_sent_before_leaving_or_a_kick_arrives():
	for scheme in ["", "ws://"]:
		for ending in ["guest leaves", "host leaves", "kick"]:
			var host := open({websocket_port = free_port()})
			var where := "ws://%s:%d" % [LOOPBACK, host.websocket_port] if scheme else ""
			var guest := await enter({}, "", where)
			var inboxes := [_inbox(host), _inbox(guest)]
			guest.set_simulation(100, 10, 5)
			if ending == "guest leaves":
				inboxes.reverse()
			inboxes[0].take_aside.rpc(_save)
			inboxes[0].take.rpc(_save)
			match ending:
				"guest leaves":
					guest.leave()
				"host leaves":
					host.leave()
				"kick":
					host.kick(id(guest), "Bye.")
			await until(func(): return guest.is_local() and host.get_players().size() == 1, 30.0)
			assert_true(inboxes[1].got == [_save, _save], scheme + ending)


func test_a_host_can_open_its_port_again_while_its_last_words_travel():
	var host := open()
	var guest := await enter()
	var packets := record(api(guest).peer_packet)
	guest.set_simulation(300, 0, 0)
	api(host).send_bytes(_save)
	host.leave()
	assert_eq(host.host(port), OK)
	await enter()
	await assert_left(guest, TandemSession.DISCONNECT_SERVER_SHUTDOWN, "closed")
	assert_true(packets == [[1, _save]])
	assert_eq(host.get_players().size(), 2)


func test_what_is_sent_before_quitting_arrives():
	var host := open()
	host.set_simulation(100, 0, 5)
	var packets := record(api(host).peer_packet)
	var departures := record(host.player_left)
	launch(QUITTER, {address = address()})
	await until(func(): return departures, 60.0)
	assert_eq(packets.map(func(packet): return packet[1].size()), [200_000])


func test_a_game_quits_though_nobody_takes_its_last_words():
	open()
	var quitter := launch(QUITTER, {address = address(), is_cut_off = true})
	assert_eq(await quitter.result(), "sent")


func test_a_burst_of_calls_arrives_in_order_though_its_sender_leaves():
	var host := open()
	var guest := await enter()
	var inboxes := [_inbox(host, true), _inbox(guest, true)]
	await until(func(): return api(guest).world.get_net_id(inboxes[1]) > 0)
	for index in 10_000:
		inboxes[1].take.rpc_id(1, index)
	guest.leave()
	await until(func(): return host.get_players().size() == 1, 60.0)
	assert_true(inboxes[0].got == range(10_000), str(inboxes[0].got.size()))


func test_a_client_with_too_much_waiting_refuses_to_send():
	open()
	var guest := await enter()
	var inbox := _inbox(guest)
	api(guest).world.register_rpc("note", func(): pass)
	var block := PackedByteArray()
	block.resize(12 << 20)
	for count in 3:
		assert_eq(api(guest).send_bytes(block, 1), OK)
	for count in 3:
		expect_error("still wait for the server")
	assert_eq(api(guest).send_bytes(block, 1), ERR_BUSY)
	assert_eq(inbox.rpc("take", 1), ERR_BUSY)
	assert_eq(api(guest).world.call_rpc("note", []), ERR_BUSY)


func test_a_servers_burst_is_refused_and_what_was_accepted_arrives():
	override("tandem/client_limits/backlog_bytes", 2_000_000)
	for way in ["stock", "replicated", "named", "bytes"]:
		var host := open()
		var guest := await enter()
		var inboxes := [_inbox(host, way == "replicated"), _inbox(guest, way == "replicated")]
		var got: Array = inboxes[1].got
		api(guest).peer_packet.connect(func(_from, bytes): got.append(bytes))
		api(guest).world.register_rpc("take", got.append)
		api(host).world.register_rpc("take", inboxes[0].take, TandemWorld.TARGET_ALL)
		await until(func(): return host.get_player(id(guest)).loaded)
		var send := func():
			if way == "bytes":
				return api(host).send_bytes(_save)
			if way == "named":
				return api(host).world.call_rpc("take", [_save])
			return inboxes[0].rpc("take", _save)
		for count in 3:
			expect_error("still waits for peer %d" % id(guest))
		var results := range(12).map(func(_count): return send.call())
		assert_eq([results.count(OK), results.count(ERR_BUSY)], [9, 3], way)
		assert_eq(inboxes[0].got.size(), 9 if way == "named" else 0)
		assert_eq(api(host).send_bytes(_save, 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE, 1), OK)
		await until(func(): return got.size() >= 9 or guest.is_local(), 30.0)
		assert_true(guest.is_client(), way)


func test_a_client_that_takes_nothing_is_dropped_and_costs_the_others_no_call():
	override("tandem/client_limits/backlog_bytes", 1_000_000)
	var host := open()
	var guests := [await enter(), await enter()]
	var packets := record(api(guests[0]).peer_packet)
	guests[1].set_simulation(0, 0, 100)
	var sent := []
	while host.get_players().size() == 3:
		sent.append(api(host).send_bytes(_save.slice(0, 20_000)))
		await until(func(): return packets.size() == sent.size())
		await ticks(1)
	assert_true(sent.size() <= 55 and sent.count(OK) == sent.size(), str(sent))


func test_a_sender_waits_for_a_slow_receiver_of_what_the_server_relays():
	override("tandem/client_limits/backlog_bytes", 1_500_000)
	var host := open()
	var guests := [await enter(), await enter()]
	var inboxes := guests.map(_inbox)
	await until(func(): return id(guests[1]) in api(guests[0]).get_peers())
	guests[1].set_simulation(20, 0, 0, 700_000)
	for count in 25:
		assert_eq(inboxes[0].rpc_id(id(guests[1]), "take", _save), OK)
	await until(func(): return inboxes[1].got.size() == 25 or guests[1].is_local(), 60.0)
	assert_eq([inboxes[1].got.size(), host.get_players().size()], [25, 3])


func test_both_streams_survive_a_blackout_or_a_cut_socket():
	override("tandem/timeout_seconds", 2.0)
	for over_websocket in [false, true]:
		var host := open({rejoin_seconds = 60, websocket_port = free_port()})
		var relay := TcpRelay.new(host.websocket_port)
		add_child(relay)
		var where := "ws://%s:%d" % [LOOPBACK, relay.port] if over_websocket else ""
		var guest := await enter({}, "", where)
		var inboxes := [_inbox(host, true), _inbox(guest, true)]
		await until(func(): return api(guest).world.get_net_id(inboxes[1]) > 0)
		var returns := record(guest.player_rejoined)
		var drops := record(api(host).peer_disconnected)
		var old_id := id(guest)
		if over_websocket:
			relay.cut()
		else:
			guest.set_simulation(0, 0, 100)
		var count := 0
		while returns.is_empty() and not guest.is_local():
			for inbox in inboxes:
				assert_eq(inbox.rpc("take", count), OK)
			count += 1
			await ticks(1)
			if not guest.is_client():
				guest.set_simulation(0, 0, 0)
		await until(func(): return inboxes.all(func(inbox): return inbox.got.size() >= count))
		assert_true(inboxes.all(func(inbox): return inbox.got == range(count)))
		assert_eq([returns, drops, story(guest)], [[[old_id, old_id]], [], ["joined"]])
		assert_true(guest.is_client() and host.get_player(old_id).connected)


func test_a_client_whose_streams_were_given_up_is_told_and_returns_under_a_new_id():
	override("tandem/timeout_seconds", 2.0)
	override("tandem/client_limits/backlog_bytes", 100_000)
	var host := open({rejoin_seconds = 60})
	var guest := await enter()
	var old_id := id(guest)
	var ends := [record(api(host).peer_disconnected), record(api(guest).server_disconnected)]
	var returns := record(guest.player_rejoined)
	guest.set_simulation(0, 0, 100)
	await until(func(): return not host.get_player(old_id).connected and not guest.is_client())
	expect_error("still waits for peer")
	assert_eq(api(host).send_bytes(_save), ERR_BUSY)
	var other := await enter()
	var packets := record(api(other).peer_packet)
	while ends[0].is_empty():
		packets.clear()
		assert_eq(api(host).send_bytes(_save.slice(0, 1000)), OK)
		await until(func(): return packets)
		await ticks(1)
	guest.set_simulation(0, 0, 0)
	await until(func(): return returns, 30.0)
	assert_ne(id(guest), old_id)
	assert_eq(
		[returns, ends, story(guest)], [[[id(guest), old_id]], [[[old_id]], [[]]], ["joined"]]
	)


func test_a_player_who_is_away_can_be_kicked_or_replaced():
	override("tandem/timeout_seconds", 2.0)
	var host := open({rejoin_seconds = 60})
	var guests := [await enter(), await enter({player_key = "secret"})]
	var ids := guests.map(id)
	for guest in guests:
		guest.set_simulation(0, 0, 100)
	await until(func(): return column(host, "connected") == [true, false, false])
	host.kick(ids[0])
	var fresh := await enter({player_key = "secret"})
	await until(func(): return api(host).get_peers() == PackedInt32Array([id(fresh)]))
	assert_eq([column(host, "id"), column(host, "uid")], [[1, id(fresh)], [1, 3]])
	guests[0].set_simulation(0, 0, 0)
	await until(guests[0].is_local, 30.0)


func test_a_call_overtakes_a_transfer_on_another_channel():
	var host := open()
	var guest := await enter()
	var inboxes := [_inbox(host), _inbox(guest)]
	guest.set_simulation(100, 0, 0, 1 << 20)
	var level := Crypto.new().generate_random_bytes(2_000_000)
	inboxes[0].take_aside.rpc(level)
	inboxes[0].take_aside.rpc("after")
	inboxes[0].take.rpc("beside")
	await until(func(): return inboxes[1].got.size() == 3, 30.0)
	assert_true(inboxes[1].got == ["beside", level, "after"])


func _inbox(session: TandemSession, replicated := false) -> Inbox:
	var inbox := Inbox.new()
	inbox.name = "Inbox"
	if replicated:
		var replica := TandemReplica.new()
		replica.name = "Replica"
		inbox.add_child(replica)
	branch_of(session).add_child(inbox)
	return inbox
