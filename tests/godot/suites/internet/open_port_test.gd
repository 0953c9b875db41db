extends "../session/room_case.gd"
## `open_port`, against miniupnpd on a router between this game and its friend's.

const Network := preload("network.gd")
const Friend := preload("friend.gd")

const BROADCASTS := true
const NEEDS := "conntrack miniupnpd nft"
const LEASE := "tandem/open_port_lease_seconds"
const FORWARDED := "udp 7777 to 192.168.1.2:7777"

var _network: Network
var _router: Network.Router
var _address := ""
var _problem := ""


func before_each():
	Engine.max_fps = 60
	_network = Network.new(self)
	_router = _network.add_router()
	_network.plug_in(_network.here, _router)


func test_a_friend_joins_by_the_public_address_only_while_the_port_is_open():
	var friend := Friend.new(_network.add_machine(_network.add_router(true)))
	_router.start_upnp()
	var host := make({bind_address = "*", websocket_port = 7780})
	_host_as_the_manual_does(host)
	assert_eq([host.is_opening_port(), host.get_public_address()], [true, ""])
	await until(func(): return _address or _problem)
	assert_eq([_address, _problem], [_router.address + ":7777", ""])
	assert_eq([host.is_opening_port(), host.get_public_address()], [false, _address])
	assert_eq(_router.forwarded_ports(), ["tcp 7780 to 192.168.1.2:7780", FORWARDED])
	for where in [_address, "ws://%s:7780" % _router.address]:
		assert_eq((await friend.ask(&"knock", where)).verdict, "joined", where)

	host.leave()
	assert_eq(host.get_public_address(), "")
	await until(func(): return _router.forwarded_ports().is_empty())
	_router.forget_mappings()
	host.open_port = false
	host.host()
	assert_false(host.is_opening_port())
	assert_eq((await friend.ask(&"knock", _address, 1.0)).verdict, "rejected NoAnswer")
	assert_eq(_router.forwarded_ports(), [])


func test_a_second_host_in_the_house_gets_another_port_and_gives_it_back_when_it_quits():
	var sibling := Friend.new(_network.add_machine(_router))
	_router.start_upnp(["force_igd_desc_v1=yes"])
	await _assert_opens(_host())
	assert_eq(await sibling.ask(&"host_with_open_port"), _router.address + ":7778")
	assert_eq(_router.forwarded_ports(), [FORWARDED, "udp 7778 to 192.168.1.3:7777"])
	await sibling.quit()
	assert_eq(_router.forwarded_ports(), [FORWARDED])


func test_a_room_that_is_opened_again_at_once_keeps_its_port():
	_router.start_upnp()
	var host := _host()
	for round in 5:
		await _assert_opens(host)
		assert_eq(_router.forwarded_ports(), [FORWARDED])
		for again in round + 1:
			host.leave()
			host.host()
	await _assert_opens(host)
	api(host).multiplayer_peer.close()
	await until(func(): return _router.forwarded_ports().is_empty())


func test_the_port_is_kept_through_a_restart_of_the_router_and_a_new_address():
	override(LEASE, 3)
	_router.start_upnp()
	var host := _host()
	var openings := record(host.port_opened)
	await _assert_opens(host)
	_router.stop_upnp()
	_router.start_upnp()
	await until(func(): return _router.forwarded_ports() == [FORWARDED], 40.0)
	_network.renumber(_router)
	await until(func(): return openings[-1] == [_router.address + ":7777"], 40.0)
	await _assert_opens(host)


func test_the_port_of_a_game_that_crashed_lapses_while_that_of_a_live_one_is_renewed():
	override(LEASE, 3)
	var machine := _network.add_machine(_router)
	var sibling := Friend.new(machine, {}, {LEASE: 3})
	_router.start_upnp()
	await _assert_opens(_host())
	await sibling.ask(&"host_with_open_port")
	sibling.process.finish()
	await until(func(): return _router.forwarded_ports() == [FORWARDED])


func test_frames_go_on_while_no_router_answers_and_one_that_comes_later_is_found():
	override(LEASE, 3)
	var host := _host()
	var failures := record(host.port_failed)
	var guest := await enter({}, "", "127.0.0.1:7777")
	await _assert_fails(host, &"NoRouter")
	assert_eq(failures, [[host.get_port_error()]])
	_router.start_upnp()
	await until(host.get_public_address)
	assert_eq([host.get_port_error(), failures.size(), guest.is_client()], ["", 1, true])


func test_a_router_that_forbids_a_port_is_left_with_none():
	_router.start_upnp(["allow 7777 0.0.0.0/0 7777", "deny 0-65535 0.0.0.0/0 0-65535"])
	var host := _host({websocket_port = 7780})
	await _assert_fails(host, &"RouterForbids")
	assert_has(host.get_port_error(), "port 7780")
	assert_eq(_router.forwarded_ports(), [])


func test_a_router_behind_another_says_that_it_cannot_help():
	_router.change_address("100.64.0.2")
	_router.start_upnp()
	await _assert_fails(_host(), &"RouterNotPublic")
	assert_eq(_router.forwarded_ports(), [])


func test_a_room_that_is_not_for_the_internet_opens_no_port():
	_router.start_upnp()
	for properties in [{lan_only = true}, {bind_address = LOOPBACK}, {bind_address = "::1"}]:
		var host := _host(properties)
		await _assert_fails(host, &"PortNotForwardable")
		host.leave()
		assert_eq(host.get_port_error(), "")
	assert_eq(_router.forwarded_ports(), [])
	await _assert_opens(_host({bind_address = _network.here.address}))


func test_the_lobby_shows_the_public_address_or_why_there_is_none():
	_router.start_upnp()
	var host := make({bind_address = "*", open_port = true})
	var lobby := TandemLobby.new()
	branch_of(host).add_child(lobby)
	var row: Control = lobby.get_child(0, true).get_node("%Room/%Invitation/PublicAddress")
	var shown := func(label: Label): return label.text if label.is_visible_in_tree() else ""
	var lines := func(): return [row.get_node("%Value"), row.get_node("%Note")].map(shown)
	host.host()
	assert_eq(lines.call(), ["", "Asking your router to open a port…"])
	await until(func(): return lines.call() == [_router.address + ":7777", ""])
	host.leave()
	host.lan_only = true
	host.host()
	await until(
		func(): return host.get_port_error() and lines.call() == ["", host.get_port_error()]
	)
	host.leave()
	host.open_port = false
	host.host()
	assert_false(row.is_visible_in_tree())


func _host_as_the_manual_does(session: TandemSession):
	session.port_opened.connect(func(public_address: String) -> void: _address = public_address)
	session.port_failed.connect(func(detail: String) -> void: _problem = detail)
	session.open_port = true
	session.host()


func _host(properties := {}) -> TandemSession:
	var host := make(properties.merged({bind_address = "*", open_port = true}))
	assert_eq(host.host(), OK)
	return host


func _assert_opens(host: TandemSession):
	await until(func(): return not host.is_opening_port())
	assert_eq([host.get_public_address(), host.get_port_error()], [_router.address + ":7777", ""])


func _assert_fails(host: TandemSession, code: StringName):
	await until(func(): return not host.is_opening_port())
	assert_eq(TandemSession.find_reason(host.get_port_error()).code, code, host.get_port_error())
	assert_eq([host.get_public_address(), host.is_server()], ["", true])
