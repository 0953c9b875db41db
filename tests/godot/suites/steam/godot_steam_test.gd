extends "steam_case.gd"
## Rooms through an imitation of GodotSteam. Each other player is a Godot of its own.

const Friend := preload("friend.gd")
const Service := preload("service.gd")
const SEND_RATE_MIN := 10
const SEND_RATE_MAX := 11
const RESULT_NO_CONNECTION := 3
const RESULT_LIMIT_EXCEEDED := 25

var _service := Service.new()


func before_each():
	add_child(_service)
	sign_in(_service.get_port(), {player_name = "Ann"})
	after(Engine.unregister_singleton.bind("Steam"))


func test_the_imitation_declares_what_godot_steam_does():
	var declared := []
	var script: Script = steam.get_script()
	for method in script.get_script_method_list():
		if method.name[0] not in "_@":
			var result: int = method["return"].type
			declared.append(
				"method %s -> %s" % [_call(method), type_string(result) if result else "void"]
			)
	declared.sort()
	var signals := script.get_script_signal_list().map(func(it): return "signal " + _call(it))
	steam.sendMessageToUser(steam.account, [1], 33, 0)
	var messages := []
	await until(func(): return _gather(messages, steam.receiveMessagesOnChannel(0, 1)))
	var keys: Array = messages[0].keys()
	keys.sort()
	var listing := FileAccess.get_file_as_string("res://suites/steam/godot_steam.txt")
	var lines := Array(listing.split("\n", false)).filter(func(line): return line[0] != "#")
	assert_eq(declared + signals + ["message " + ", ".join(keys)], lines)


func test_a_friend_lists_the_room_joins_and_sees_the_world():
	var created := record(steam.lobby_created)
	var callers := record(steam.network_messages_session_request)
	var lobby := await _host({room_name = "Harbour"})
	var friend := await _start_friend()
	friend.order("begin_search")
	await until(func(): return not friend.state.rooms.is_empty())
	var room: Dictionary = friend.state.rooms[0]
	assert_eq([room.name, room.players, room.address], ["Harbour", 1, "steam:%d" % lobby])
	friend.order("join_room", room)
	await until(func(): return friend.state.story == ["joined"])
	assert_eq(column(session, "online_id"), [steam.account, friend.state.account])
	assert_eq([created, callers], [[[1, lobby]], [[friend.state.account]]])

	var random := RandomNumberGenerator.new()
	for i in 400:
		api(session).world.spawn(preload("buoy.tscn"), 1, Vector3.ZERO, branch_of(session))
	await until(func(): return friend.state.buoys.size() == 400)
	for buoy in buoys():
		buoy.position = Vector3(random.randi() % 999, random.randi() % 999, random.randi() % 999)
	await until(func(): return friend.state.buoys == buoys().map(func(it): return it.position))
	var chart := Crypto.new().generate_random_bytes(600_000)
	api(session).send_bytes(chart)
	await until(func(): return friend.state.heard == [hash(chart)])
	assert_between(steam.largest_message, 1100, 1130)
	assert_eq(steam.config, {SEND_RATE_MAX: 2 << 20, SEND_RATE_MIN: 2 << 20})

	session.leave()
	await until(func(): return "The host closed the room." in friend.state.story)
	await until(func(): return _service.lobbies.is_empty())


func test_an_invitation_brings_a_friend_into_a_room_for_friends():
	var lobby := await _host({friends_only = true})
	var friend := await _start_friend()
	friend.order("join", "steam:%d" % lobby)
	await until(func(): return not friend.state.story.is_empty())
	assert_eq(friend.state.story.slice(0, 2), ["rejected", TandemSession.REJECT_REFUSED])
	assert_has(friend.state.story[2], "only for the friends")
	_service.friends.append(friend.state.account)
	friend.order("show_lobby")
	assert_eq(session.invite_friends(), OK)
	await until(func(): return friend.state.story.back() == "joined")
	assert_eq(friend.state.lobby, lobby)


# Linux only: the argument is put in by a shell.
func test_an_invitation_that_started_the_game_waits_for_the_lobby_to_show():
	var lobby := await _host()
	var friend := await _start_friend({}, "+connect_lobby %d" % lobby)
	friend.order("begin_search")
	await until(func(): return not friend.state.rooms.is_empty())
	assert_eq(friend.state.story, [])
	friend.order("show_lobby")
	await until(func(): return friend.state.story == ["joined"])


func test_an_invitation_on_the_title_screen_waits_for_a_session():
	var lobby := await _host()
	var script := "res://suites/steam/title_screen_process.gd"
	var process := launch(script, _service.get_port(), true, {"tandem/transport": 1})
	_service.friends.append(await process.receive("account"))
	await frames(2)
	session.invite_friends()
	assert_eq(await process.result(), [["steam:%d" % lobby]])


func test_the_manuals_script_follows_an_invitation():
	var friend := await _join_hosting_friend()
	session.leave()
	_service.friends.append(steam.account)
	branch_of(session).add_child(preload("invitations.gd").new())
	friend.order("invite_friends")
	await until(func(): return story(session).count("joined") == 2)


func test_the_match_goes_on_when_either_or_both_lose_steams_servers():
	var friend := await _host_a_friend()
	var everyone := [steam.account, friend.state.account]
	var first := session.get_lobby_id()
	var kicks := record(steam.lobby_kicked)
	for lost in [[everyone[1]], [everyone[0]], everyone]:
		kicks.clear()
		for account in lost:
			_service.set_online(account, false)
		await until(func(): return kicks.size() == lost.count(steam.account))
		# Long enough for each side to have looked at the lobby more than once.
		await ticks(70)
		await _assert_both_hear(friend)
		for account in lost:
			_service.set_online(account, true)
		await until(_is_restored.bind(friend))
		assert_eq(session.get_lobby_id() == first, lost != everyone)
	assert_eq([story(session), friend.state.story], [["joined"], ["joined"]])


func test_a_player_gets_its_slot_back_without_steams_servers():
	override("tandem/timeout_seconds", 1.0)
	var friend := await _join_hosting_friend({rejoin_seconds = 60})
	var returns := record(session.player_rejoined)
	_service.set_online(steam.account, false)
	session.set_simulation(0, 0, 100)
	await until(func(): return session.get_status() == TandemSession.STATUS_CONNECTING)
	session.set_simulation(0, 0, 0)
	await until(func(): return not returns.is_empty(), 40.0)
	await _assert_both_hear(friend)


func test_a_long_load_is_bridged_from_the_keep_alive_thread():
	var friend := await _host_a_friend()
	var deadline := Time.get_ticks_msec() + 20_000
	while steam.messages_from_threads < 3 and Time.get_ticks_msec() < deadline:
		OS.delay_msec(50)
	assert_true(steam.messages_from_threads >= 3)
	await _assert_both_hear(friend)


func test_a_game_that_quits_delivers_its_last_packets_and_leaves_the_lobby():
	var friend := await _host_a_friend()
	var packets := record(api(session).peer_packet)
	var diary := Crypto.new().generate_random_bytes(200_000)
	friend.order("quit_after_sending", diary)
	await until(func(): return session.get_players().size() == 1)
	assert_true(packets.size() == 1 and packets[0][1] == diary)
	await until(func(): return _service.members(session.get_lobby_id()) == [steam.account])
	await friend.process.result()


func test_what_steam_has_no_space_for_is_sent_later():
	var friend := await _host_a_friend()
	steam.refusal = RESULT_LIMIT_EXCEEDED
	var bytes := PackedByteArray([7])
	api(session).send_bytes(bytes, 0, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE)
	await until(func(): return steam.refused_messages > 5)
	assert_eq(friend.state.heard, [])
	steam.refusal = 0
	await until(func(): return friend.state.heard == [hash(bytes)])


func test_a_join_whose_messages_steam_refuses_says_so():
	steam.refusal = RESULT_NO_CONNECTION
	await _assert_refused(_service.add_lobby(9, Service.PUBLIC, 9), "UNREACHABLE", "(result 3)")


func test_a_full_a_closed_and_a_private_lobby_each_have_their_reason():
	await _assert_refused(_service.add_lobby(9, Service.PUBLIC, 1), "SERVER_FULL", "is full")
	await _assert_refused(_service.add_lobby(9, Service.FRIENDS_ONLY, 9), "REFUSED", "friends")
	await _assert_refused(42, "UNREACHABLE", "no longer open")
	_service.set_online(steam.account, false)
	await until(func(): return not steam.loggedOn())
	await _assert_refused(42, "UNREACHABLE", "no connection to its servers")


func test_join_leave_join_stays_in_the_lobby():
	var friend := await _start_friend()
	friend.order("host")
	await until(func(): return friend.state.lobby != 0)
	var lobby: int = friend.state.lobby
	_service.is_slow = true
	session.join("steam:%d" % lobby)
	await until(func(): return "join" in _service.requests)
	session.leave()
	session.join("steam:%d" % lobby)
	await frames(5)
	_service.is_slow = false
	await until(session.is_client)
	# The first connection is still delivering this when the second is made.
	api(session).send_bytes(Crypto.new().generate_random_bytes(200_000), 1)
	session.leave()
	session.player_key = "another"
	session.join("steam:%d" % lobby)
	await until(func(): return session.is_client() and friend.state.heard.size() == 1)
	await _assert_both_hear(friend)
	assert_eq(_service.members(lobby), [friend.state.account, steam.account])
	assert_false("leave" in _service.requests)


func test_a_lobby_that_is_not_made_in_time_ends_the_room_and_is_left():
	override("tandem/connect_timeout_seconds", 1.0)
	_service.is_slow = true
	assert_eq(session.host(), OK)
	await assert_left(session, TandemSession.DISCONNECT_SERVER_SHUTDOWN, "did not answer in time")
	_service.is_slow = false
	await until(func(): return "leave" in _service.requests and _service.lobbies.is_empty())


func test_full_rooms_leave_space_in_the_list_and_a_failure_keeps_it():
	var lobby := await _host({max_players = 1, room_name = "Full"})
	await until(func(): return _service.lobbies[lobby].data.get("tandem_game", "") != "")
	for i in 60:
		_service.add_lobby(9, Service.PUBLIC, 9, _service.lobbies[lobby].data.duplicate())
	session.leave()
	lobby = await _host({max_players = 4, room_name = "Open"})
	await until(func(): return _service.lobbies[lobby].data.get("tandem_game", "") != "")
	var changes := record(session.rooms_changed)
	var lists := record(steam.lobby_match_list)
	session.begin_search()
	await until(func(): return not changes.is_empty())
	assert_eq(session.get_rooms().map(func(room): return room.name), ["Open"])

	_service.is_slow = true
	await until(func(): return _service.requests.count("list") == 2)
	_service.set_online(steam.account, false)
	_service.lists_nothing = true
	_service.is_slow = false
	await until(func(): return lists.size() == 2)
	await ticks(10)
	assert_eq([lists[1], changes.size(), session.get_rooms().size()], [[[]], 1, 1])


func test_the_games_own_lobby_and_messages_are_left_to_it():
	var lobby := await _host()
	var created := record(steam.lobby_created)
	var entered := record(steam.lobby_joined)
	var club := _service.add_lobby(9, Service.PUBLIC, 9)
	steam.createLobby(Service.PUBLIC, 3)
	steam.joinLobby(club)
	steam.sendMessageToUser(steam.account, [1, 2], 33, 0)
	await until(func(): return created and entered.any(func(it): return it[0] == club))
	await ticks(30)
	assert_eq(session.get_lobby_id(), lobby)
	assert_eq(steam.receiveMessagesOnChannel(0, 9).map(func(it): return it["size"]), [2])
	session.leave()
	await until(func(): return lobby not in _service.lobbies)
	assert_eq(_service.members(club), [9, steam.account])
	assert_eq(_service.lobbies[created[0][1]].data, {})


func test_steam_is_started_only_when_a_room_needs_it_and_says_why_it_cannot_be():
	await frames(5)
	assert_eq(steam.get_current_steam_id(), 0)
	steam.is_running = false
	expect_error("Steam is not running, or does not know this game (No Steam client).")
	assert_eq(session.host(), ERR_UNAVAILABLE)
	steam.is_running = true
	await _host()


func test_an_older_godot_steam_is_named():
	install(Object.new())
	expect_error("GodotSteam is too old: it has no get_current_steam_id")
	assert_eq(session.begin_search(), ERR_UNAVAILABLE)


func _call(member: Dictionary) -> String:
	var describe := func(it): return "%s: %s" % [it.name, type_string(it.type)]
	return "%s(%s)" % [member.name, ", ".join(member.args.map(describe))]


func _gather(all: Array, more: Array) -> bool:
	all.append_array(more)
	return not all.is_empty()


func _host(properties := {}) -> int:
	for key in properties:
		session.set(key, properties[key])
	assert_eq(session.host(), OK)
	await until(func(): return session.get_lobby_id() != 0)
	return session.get_lobby_id()


## [param arguments] go where Steam puts its own.
func _start_friend(properties := {}, arguments := "") -> Friend:
	var friend := Friend.new()
	var order := {service = _service.get_port(), properties = properties}
	var wrapper := ["sh", "-c", 'exec "$0" %s "$@"' % arguments]
	friend.process = launch("res://suites/steam/friend_process.gd", order, true, {}, wrapper)
	add_child(friend)
	await until(func(): return not friend.state.is_empty(), 60.0)
	return friend


func _host_a_friend() -> Friend:
	var lobby := await _host()
	var friend := await _start_friend()
	friend.order("join", "steam:%d" % lobby)
	await until(func(): return friend.state.story == ["joined"])
	return friend


func _join_hosting_friend(properties := {}) -> Friend:
	var friend := await _start_friend(properties)
	friend.order("host")
	await until(func(): return friend.state.lobby != 0)
	assert_eq(session.join("steam:%d" % friend.state.lobby), OK)
	await until(session.is_client)
	return friend


func _is_restored(friend: Friend) -> bool:
	var lobby: Dictionary = _service.lobbies.get(session.get_lobby_id(), {})
	var is_whole: bool = lobby and lobby.members.size() == 2 and lobby.owner == steam.account
	return is_whole and friend.state.lobby == session.get_lobby_id()


func _assert_both_hear(friend: Friend):
	var bytes := Crypto.new().generate_random_bytes(8)
	var packets := []
	api(session).peer_packet.connect(func(_from, it): packets.append(it), CONNECT_ONE_SHOT)
	api(session).send_bytes(bytes)
	friend.order("send", bytes)
	await until(func(): return hash(bytes) in friend.state.heard and packets == [bytes])


func _assert_refused(lobby: int, reason: String, words: String):
	story(session).clear()
	assert_eq(session.join("steam:%d" % lobby), OK)
	await until(func(): return not story(session).is_empty())
	var number := ClassDB.class_get_integer_constant("TandemSession", "REJECT_" + reason)
	await assert_rejected(session, number, words)
