extends "room_case.gd"
## Searching on one machine. The project's settings confine it to loopback.

const BROADCASTS := true


func test_c6_two_searchers_see_two_rooms_until_one_closes():
	var hosts := [open({room_name = "A", broadcast_enabled = true, max_players = 4})]
	var first_port := port
	hosts.append(open({room_name = "B", broadcast_enabled = true, password = "sesame"}))
	open({room_name = "Hidden"})
	open({room_name = "Chess", broadcast_enabled = true, game_id = "chess"})
	var searchers := [make(), make()]
	var changes := record(searchers[0].rooms_changed)
	for searcher in searchers:
		assert_eq(searcher.begin_search(), OK)
	await until(func(): return searchers.map(_names) == [["A", "B"], ["A", "B"]] and changes)

	var room: Dictionary = searchers[0].get_rooms()[0]
	assert_between(room.ping_ms, 0, 1000)
	room.erase("ping_ms")
	var expected := {name = "A", address = LOOPBACK, port = first_port, websocket_port = -1}
	expected.merge({lobby_id = 0, players = 1, max_players = 4, has_password = false, scene = ""})
	expected.internet = false
	assert_eq(room, expected)

	assert_eq(searchers[0].join_room(searchers[0].get_rooms()[1], "sesame"), OK)
	await until(func(): return searchers[1].get_rooms()[-1].players == 2)
	hosts[0].leave()
	await until(func(): return searchers.map(_names) == [["B"], ["B"]])
	changes.clear()
	searchers[0].end_search()
	assert_eq([searchers[0].is_searching(), searchers[0].get_rooms(), changes], [false, [], [[]]])


func test_a_room_can_be_shown_while_it_is_open():
	var host := open({player_name = "Ann"})
	var session := make()
	session.rooms_changed.connect(
		func() -> void:
			for room: Dictionary in session.get_rooms():
				if session.is_local() and not room.has_password:
					session.join_room(room)
	)
	session.begin_search()
	host.broadcast_enabled = true
	await until(session.is_client)
	assert_eq(_names(session), ["Ann"])


func test_a_room_tells_its_scene_and_its_websocket_port():
	var host := open({broadcast_enabled = true, websocket_port = free_port()})
	host.change_scene("res://suites/session/level.tscn")
	var searcher := make()
	searcher.begin_search()
	await until(func(): return searcher.get_rooms() and searcher.get_rooms()[0].scene)
	var room: Dictionary = searcher.get_rooms()[0]
	assert_eq(
		[room.scene, room.websocket_port], ["res://suites/session/level.tscn", host.websocket_port]
	)


func test_something_that_is_no_room_cannot_be_joined():
	expect_error("address is empty")
	assert_eq(make().join_room({}), ERR_INVALID_PARAMETER)


func _names(session: TandemSession) -> Array:
	return session.get_rooms().map(func(room): return room.name)
