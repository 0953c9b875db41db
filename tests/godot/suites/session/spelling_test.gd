extends "room_case.gd"
## Addresses, passwords and names as keyboards and chat programs give them.


func test_an_address_is_read_as_it_looks():
	var host := open({websocket_port = free_port()})
	for where in [
		"１２７。０。０。１：%d" % port,
		"\u202a%s\u202c\u00a0" % address(),
		"Local\u00adhost:%d\u200b" % port,
		"\ufeffｗｓ：／／%s:%d/\u200e" % [LOOPBACK, host.websocket_port],
	]:
		await enter({}, "", where)


func test_a_peer_made_by_hand_reads_it_the_same():
	var arrivals := record(start_server().multiplayer.peer_connected)
	var peer := TandemPeer.new()
	assert_eq(peer.create_client("\u2066１２７.0.0.1\u2069", port), OK)
	add_branch().multiplayer.multiplayer_peer = peer
	await until(func(): return arrivals.size() == 1)


func test_a_password_opens_the_room_in_any_spelling():
	var spellings := ["caf\u00e9 1", "cafe\u0301\u00a01 \n", "ｃａｆ\u00e9\u3000１"]
	for hosts in spellings:
		var host := open({password = hosts, websocket_port = free_port()})
		await enter({}, spellings[0])
		await enter({}, spellings[1], "ws://%s:%d" % [LOOPBACK, host.websocket_port])
		await enter({}, spellings[2])
	await assert_rejected(await knock({}, "cafe 1"), TandemSession.REJECT_WRONG_PASSWORD, "wrong")


func test_the_filter_and_the_roster_see_one_spelling_of_a_name():
	var host := open({room_name = "Cafe\u0301"})
	host.admission_filter = func(player): return "Taken." if player.name == "Zo\u00eb" else ""
	for disguise in ["Zoe\u0308", "Ｚｏ\u00eb", "Z\u200do\u00eb\u2060"]:
		var guest := await knock({player_name = disguise})
		await assert_rejected(guest, TandemSession.REJECT_REFUSED, "Taken.")
	var guest := await enter({player_name = "Rene\u0301"})
	assert_eq([column(guest, "name")[1], guest.get_current_room_name()], ["Ren\u00e9", "Caf\u00e9"])
	guest.player_name = "Andre\u0301"
	await until(func(): return column(host, "name")[1] == "Andr\u00e9")
