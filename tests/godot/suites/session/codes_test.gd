extends "relay_case.gd"
## Join codes on one machine, where `always_relay` stands in for a router that cannot be punched.

const BROADCASTS := true
const UNREACHABLE := TandemSession.REJECT_UNREACHABLE


class Title:
	extends Node

	@onready var session := TandemMultiplayer.of(self).session

	func _ready() -> void:
		session.join_code_changed.connect(func(code: String) -> void: $Code.text = code)
		session.relay_failed.connect(func(detail: String) -> void: $Status.text = detail)
		session.rejected.connect(func(_reason: int, detail: String) -> void: $Status.text = detail)

	func create_room() -> void:
		if session.host() != OK:
			$Status.text = session.get_last_error()

	func join_friend(typed: String) -> void:
		if session.join(typed) != OK:
			$Status.text = session.get_last_error()


func test_the_manuals_title_screen_shows_a_code_and_joins_by_it():
	var titles := [Title.new(), Title.new()]
	for title in titles:
		for label_name in ["Code", "Status"]:
			var label := Label.new()
			label.name = label_name
			title.add_child(label)
		branch_of(make({default_port = free_port()})).add_child(title)
	titles[0].create_room()
	await until(func(): return titles[0].get_node("Code").text, 30.0)
	titles[1].join_friend(titles[0].get_node("Code").text)
	await until(titles[1].session.is_client, 30.0)
	titles[0].session.leave()
	await until(func(): return titles[0].get_node("Code").text == "")
	assert_eq(titles[1].get_node("Code").text, "")


func test_a_code_joins_however_it_is_typed():
	var host := make()
	var codes := record(host.join_code_changed)
	assert_eq([host.host(free_port()), host.get_join_code()], [OK, ""])
	await until(func(): return codes, 30.0)
	var code := host.get_join_code()
	assert_eq([codes, code.length(), host.get_relay_error()], [[[code]], 10, ""])
	var halves := [code.left(5).to_lower(), code.right(5)]
	for typed in [code, "%s-%s" % halves, " %s %s\n" % halves, "Code: " + code]:
		var guest := await enter({}, "", typed)
		assert_eq([guest.get_join_code(), host.get_player(id(guest)).address], ["", LOOPBACK])
	assert_eq(host.get_client_count(), 4)


func test_every_peer_knows_each_players_route_from_the_start():
	var host := await open_with_code()
	var routes := []
	host.player_joined.connect(func(peer, _name): routes.append(host.get_player(peer).route))
	var relayed := await enter({always_relay = true}, "", host.get_join_code())
	var direct := await enter({}, "", host.get_join_code())
	var neighbour := await enter()
	assert_eq(routes[0], "relayed")
	var expected := ["direct", "relayed", "direct", "direct"]
	for session in [host, relayed, direct, neighbour]:
		await until(func(): return column(session, "route") == expected, 30.0)
	await assert_talks(relayed)
	await assert_talks(direct)


func test_a_wrong_or_stale_code_is_rejected_with_its_cause():
	var host := await open_with_code()
	var code := host.get_join_code()
	var wrong := code.left(9) + ("2" if code[9] != "2" else "3")
	await assert_rejected(await knock({}, "", wrong), UNREACHABLE, "No room has this code")
	host.leave()
	assert_eq(host.get_join_code(), "")
	var late := await knock({}, "", code)
	await assert_rejected(late, UNREACHABLE, "the room has closed")
	assert_eq(late.get_last_reason().code, &"UnknownCode")


func test_a_code_does_not_replace_the_password():
	var code := (await open_with_code({password = "sesame"})).get_join_code()
	var wrong := TandemSession.REJECT_WRONG_PASSWORD
	await assert_rejected(await knock({}, "", code), wrong, "needs a password")
	await assert_rejected(await knock({}, "other", code), wrong, "The code or the password")
	await enter({}, "sesame", code)


func test_without_the_relay_a_code_fails_and_the_local_network_works():
	relay.kill()
	override("tandem/connect_timeout_seconds", 1.0)
	var host := open()
	var failures := record(host.relay_failed)
	var silence := "The relay at %s does not answer." % relay_url.trim_prefix("udp://")
	await assert_rejected(await knock({}, "", "K7QM2XW9RD"), UNREACHABLE, silence)
	await until(func(): return failures)
	assert_eq([failures, host.get_relay_error(), host.get_join_code()], [[[silence]], silence, ""])
	override("tandem/connect_timeout_seconds", 5.0)
	await enter()

	start_relay()
	await until(func(): return host.get_join_code(), 30.0)
	assert_eq([host.get_relay_error(), failures.size()], ["", 1])


func test_what_cannot_be_a_code_or_a_relay_is_refused_at_once():
	for case in [
		[relay_url, "code:K7Q", ERR_INVALID_PARAMETER, "ten letters and digits"],
		["", "code:K7QM2XW9RD", ERR_UNCONFIGURED, "no relay_url"],
		["https://localhost", "K7QM2XW9RD", ERR_INVALID_PARAMETER, "relay_url must be"],
	]:
		var session := make({relay_url = case[0]})
		expect_error(case[3])
		assert_eq([session.join(case[1]), story(session)], [case[2], []])
		assert_has(session.get_last_error(), case[3])
	var mistaken := make({relay_url = "udp://localhost/rooms"})
	assert_eq(mistaken.host(free_port()), ERR_INVALID_PARAMETER)
	assert_eq(mistaken.begin_search(), ERR_INVALID_PARAMETER)


func test_a_room_for_the_local_network_contacts_no_relay():
	var listener := PacketPeerUDP.new()
	listener.bind(0, LOOPBACK)
	var url := "%s:%d" % [LOOPBACK, listener.get_local_port()]
	open({relay_url = url, lan_only = true, listed = true})
	await enter({relay_url = url})
	assert_eq(listener.get_available_packet_count(), 0)
	open({relay_url = url})
	await until(func(): return listener.get_available_packet_count() > 0)


func test_a_banned_player_cannot_come_back_by_the_other_route():
	var host := await open_with_code()
	var guest := await enter({always_relay = true}, "", host.get_join_code())
	host.ban(id(guest))
	await assert_left(guest, TandemSession.DISCONNECT_KICKED, "banned")
	var again := await knock({}, "", host.get_join_code())
	await assert_rejected(again, TandemSession.REJECT_BANNED, "banned")


func test_a_player_rejoins_on_either_route():
	override("tandem/timeout_seconds", 2.0)
	var host := await open_with_code({rejoin_seconds = 60})
	var guests := []
	for is_relayed in [false, true]:
		guests.append(await enter({always_relay = is_relayed}, "", host.get_join_code()))
	var returns := record(host.player_rejoined)
	for guest in guests:
		guest.set_simulation(0, 0, 100)
	await until(func(): return not guests.any(func(guest): return guest.is_client()), 30.0)
	for guest in guests:
		guest.set_simulation(0, 0, 0)
	await until(func(): return guests.all(func(guest): return guest.is_client()), 40.0)
	for guest in guests:
		assert_has(returns, [id(guest), id(guest)])
		assert_eq(story(guest), ["joined"])
		await assert_talks(guest)
	await until(func(): return column(host, "route") == ["direct", "direct", "relayed"], 30.0)


func test_games_go_on_and_the_code_holds_when_the_relay_restarts():
	override("tandem/timeout_seconds", 60.0)
	var host := await open_with_code()
	var code := host.get_join_code()
	var direct := await enter({}, "", code)
	var relayed := await enter({always_relay = true}, "", code)
	await until(func(): return host.get_player(id(direct)).route == "direct", 30.0)
	relay.kill()
	await assert_talks(direct)
	start_relay()
	await assert_talks(relayed)
	assert_eq(host.get_join_code(), code)
	await enter({}, "", code)


func test_a_listed_room_is_found_once_and_joined_from_the_list():
	var far := await open_with_code({room_name = "Far", listed = true, password = "sesame"})
	await open_with_code({room_name = "Near", listed = true, broadcast_enabled = true})
	await open_with_code({room_name = "Private"})
	await open_with_code({room_name = "Chess", listed = true, game_id = "chess"})
	var session := make()
	var changes := record(session.rooms_changed)
	var found := func(): return session.get_rooms().map(func(it): return [it.name, it.internet])
	assert_eq(session.begin_search(), OK)
	await until(func(): return found.call() == [["Far", true], ["Near", false]] and changes, 30.0)

	var room: Dictionary = session.get_rooms()[0]
	assert_eq(room.address, "code:" + far.get_join_code().left(5))
	assert_eq([room.port, room.ping_ms, room.players, room.has_password], [0, -1, 1, true])
	assert_eq(session.join_room(room, "sesame"), OK)
	await until(func(): return session.is_client() and session.get_rooms()[0].players == 2, 30.0)
	far.listed = false
	await until(func(): return found.call() == [["Near", false]], 30.0)
