extends "lobby_case.gd"
## TandemLobby on the local network.


func test_a_host_creates_chats_kicks_and_starts_with_the_mouse():
	_lobby.game_scene = "res://suites/session/level.tscn"
	await _fill("Menu/%RoomName", "Friday night")
	await _click("Menu/%Create")
	assert_eq([_session.is_server(), _text("Room/%RoomName")], [true, "Friday night"])
	assert_false(_session.is_searching())
	port = _session.default_port
	var guests := []
	for player_name in ["Bob", "[b]Mallory[/b]", "Chiyo"]:
		guests.append(await enter({player_name = player_name}))
	guests[0].set_ready(true)
	guests[1].send_chat("[color=red]%s")
	await until(
		func(): return "[b]Mallory[/b]: [color=red]%s" in _find("Room/%Log").get_parsed_text()
	)
	var lines := record(guests[0].chat_received)
	await _fill("Room/%Line", "One more round?\n")
	await until(func(): return [1, "One more round?"] in lines)
	await until(func(): return _text("Room/%Hint") == "Waiting for 2 players.")
	await _click("Room/%Start")
	assert_false(_session.is_game_started())
	await _shoot("room")

	await _click_on(_find("Room/%Players").get_child(2).kick_button)
	await assert_left(guests[1], TandemSession.DISCONNECT_KICKED, "removed")
	await until(func(): return "[b]Mallory[/b] has left." in _find("Room/%Log").get_parsed_text())
	guests[2].set_ready(true)
	await until(func(): return _text("Room/%Hint") == "Everyone is ready.")
	await _click("Room/%Start")
	await until(func(): return branch_of(guests[0]).has_node("Level"))
	assert_false(_lobby.visible)
	_session.return_to_lobby()
	assert_true(_find("Room").is_visible_in_tree())


func test_what_the_scene_around_it_sets_when_it_is_ready_counts():
	_lobby.free()
	_lobby = TandemLobby.new()
	branch_of(_session).add_child(_lobby)
	_session.max_players = 4
	_session.password = "sesame"
	await frames(3)
	await _click("Menu/%Create")
	assert_eq([_session.is_server(), _session.max_players, _session.password], [true, 4, "sesame"])


func test_a_room_can_be_smaller_than_the_game_is_built_for_but_never_larger():
	_session.max_players = 4
	for case in [[50, 4], [2, 2], [50, 4]]:
		await _replace_lobby()
		_find("Menu/%MaxPlayers").value = case[0]
		await _click("Menu/%Create")
		assert_eq([_session.max_players, _session.get_max_clients()], [case[1], case[1] - 1])
		_lobby.free()
		_session.leave()
		assert_eq(_session.max_players, 4)

	await _replace_lobby()
	var squatter := PacketPeerUDP.new()
	squatter.bind(_session.default_port, LOOPBACK)
	_find("Menu/%MaxPlayers").value = 2
	expect_error("already in use")
	await _click("Menu/%Create")
	assert_eq(_session.max_players, 4)
	squatter.close()
	_find("Menu/%MaxPlayers").value = 4
	_session.max_players = 3
	await _click("Menu/%Create")
	assert_eq(_session.get_max_clients(), 2, "the game may choose while the page shows")


func test_a_lobby_that_comes_back_says_once_why_the_game_ended():
	var host := open()
	host.start_game()
	var endings := {
		"Be nice.": func(): host.kick(id(_session), "Be nice."),
		"": _session.leave,
		"The host closed the room.": host.leave,
	}
	for sentence in endings:
		_session.join(address())
		await until(_session.is_client)
		_lobby.free()
		endings[sentence].call()
		await until(_session.is_local)
		await frames(20)
		_session.leave()
		await _replace_lobby()
		assert_eq(_text("Message"), sentence)
		await until(func(): return _session.get_close_reason().is_empty())
		assert_eq(_text("Message"), sentence)
		await _replace_lobby()
		assert_eq(_text("Message"), "")


func test_a_lobby_that_replaces_another_at_the_end_says_why_too():
	var host := open({game_version = "other"})
	_session.rejected.connect(_replace_lobby.unbind(2), CONNECT_DEFERRED | CONNECT_ONE_SHOT)
	var first := _lobby.get_instance_id()
	_session.join(address())
	await until(func(): return _lobby.get_instance_id() != first)
	await frames(5)
	assert_has(_text("Message"), "The room runs version " + host.game_version)


func test_a_guest_finds_a_locked_room_and_gets_its_password_right():
	var host := open({room_name = "Friday night", password = "sesame", broadcast_enabled = true})
	await until(func(): return _find("Menu/%Rooms").get_child_count() == 1)
	open({room_name = "Beginners welcome", max_players = 8, broadcast_enabled = true})
	await until(func(): return _find("Menu/%Rooms").get_child_count() == 2)
	await _shoot("menu")
	await _click_on(_find("Menu/%Rooms").get_child(0))
	await _type("barley\n")
	await until(func(): return _text("Message") == "The password is wrong.")
	await _shoot("password")
	assert_true(_find("Prompt").is_ancestor_of(_find("Message")), "the reason is beside the field")
	await _type("sesame\n")
	await until(_session.is_client)
	await _key(KEY_SPACE)
	await until(func(): return host.get_player(id(_session)).ready)
	host.kick(id(_session), "Sorry, private match.")
	await until(func(): return _text("Message") == "Sorry, private match.")
	assert_true(_find("Menu").visible and _session.is_searching())


func test_a_gamepad_reaches_a_room_and_leaves_it():
	var host := open({broadcast_enabled = true})
	await until(func(): return _find("Menu/%Rooms").get_child_count() == 1)
	await _steer_to(_find("Menu/%Rooms").get_child(0), [JOY_BUTTON_DPAD_LEFT, JOY_BUTTON_DPAD_UP])
	await _pad(JOY_BUTTON_A)
	await until(_session.is_client)
	await _pad(JOY_BUTTON_A)
	await until(func(): return host.get_player(id(_session)).ready)
	await _steer_to(_find("Room/%Leave"), [JOY_BUTTON_DPAD_LEFT])
	await _pad(JOY_BUTTON_A)
	assert_true(_session.is_local())

	await _fill("Menu/%Address", "%s:%d\n" % [LOOPBACK, free_port()])
	assert_true(_find("Joining").visible)
	await _pad(JOY_BUTTON_B)
	assert_eq([_session.is_local(), _find("Menu").visible, _text("Message")], [true, true, ""])


func test_every_failure_is_shown_in_words():
	override("tandem/connect_timeout_seconds", 1.0)
	var squatter := PacketPeerUDP.new()
	squatter.bind(_session.default_port, LOOPBACK)
	expect_error("already in use")
	await _click("Menu/%Create")
	assert_eq(_text("Message"), "Port %d is already in use." % _session.default_port)
	expect_error("address is empty")
	await _click("Menu/%Join")
	assert_eq(_text("Message"), "The address is empty.")
	await _fill("Menu/%Address", LOOPBACK + "\n")
	await until(func(): return _text("Message").begins_with("No answer from"))

	squatter.close()
	_lobby.game_scene = "res://no/such.tscn"
	await _click("Menu/%Create")
	await _fill("Room/%Line", "é".repeat(101) + "\n")
	assert_eq(_text("Message"), "That line is too long.")
	expect_error("there is no such scene")
	await _click("Room/%Start")
	assert_eq([_lobby.visible, _text("Message")], [true, "The game's scene could not be loaded."])


func test_it_follows_the_theme_the_language_and_the_window():
	var create: Button = _find("Menu/%Create")
	_lobby.theme = Theme.new()
	_lobby.theme.set_color("font_color", "Button", Color.GOLD)
	var dutch := Translation.new()
	dutch.locale = TranslationServer.get_locale()
	dutch.add_message("Create room", "Kamer maken")
	dutch.add_message("Ann", "not a word to translate")
	TranslationServer.add_translation(dutch)
	after(TranslationServer.remove_translation.bind(dutch))
	await frames(2)
	assert_eq(
		[create.get_theme_color("font_color"), create.atr(create.text)], [Color.GOLD, "Kamer maken"]
	)

	for size in [Vector2i(1920, 1080), Vector2i(800, 480), Vector2i(420, 860)]:
		get_window().size = size
		await until(func(): return _lobby.size == Vector2(size))
		await frames(5)
		for path in ["Menu/%Create", "Menu/%Join", "PlayerName"]:
			assert_true(_lobby.get_rect().encloses(_find(path).get_global_rect()), path + str(size))
	await _shoot("narrow")
	await _click("Menu/%Create")
	assert_eq(_find("Room/%RoomName").atr(_text("Room/%RoomName")), "Ann")


func test_the_template_translates_every_text_and_reason():
	var template := FileAccess.get_file_as_string("res://addons/tandem/lobby/lobby.pot")
	var language := Translation.new()
	language.locale = TranslationServer.get_locale()
	for found in RegEx.create_from_string('msgid "(.+)"').search_all(template):
		var text := found.get_string(1).c_unescape()
		language.add_message(text, "«%s»" % text)
	var plural := RegEx.create_from_string('msgid "(.+)"\nmsgid_plural "(.+)"').search(template)
	var forms := Array(plural.strings.slice(1)).map(func(form): return "«%s»" % form)
	language.add_plural_message(plural.get_string(1), forms)
	var mismatch := "The room runs version {room} of the game, and you have {yours}."
	assert_has(language.get_message_list(), mismatch)
	language.add_message(mismatch, "{yours} is niet {room}.")
	TranslationServer.add_translation(language)
	after(TranslationServer.remove_translation.bind(language))

	open({game_version = "{yours} %s"})
	_session.game_version = "1"
	await _fill("Menu/%Address", address() + "\n")
	await until(func(): return _text("Message") == "1 is niet {yours} %s.")
	_find("Menu/%Port").value = port
	expect_error("already in use")
	await _click("Menu/%Create")
	assert_eq(_text("Message"), "«Port %d is already in use.»" % port)

	var host := open({game_version = "1"})
	await enter({game_version = "1"})
	_session.join(address())
	await until(func(): return _find("Room/%Players").get_child_count() == 3)
	var words := RegEx.create_from_string("^[^«]*[a-z]")
	for control: Control in _lobby.get_child(0, true).find_children("*", "Control", true, false):
		if control.can_auto_translate() and control.name != "Title" and control is not LineEdit:
			var text = control.get("text")
			assert_eq(words.search(control.atr(text if text else "")), null, str(text))
	host.leave()
	await until(func(): return _text("Message") == "«The host closed the room.»")
	assert_eq(TandemLobby.translate_reason("No answer from a:1."), "«No answer from a:1.»")
	assert_eq(TandemLobby.translate_reason("Not today."), "Not today.")


func test_a_browser_is_offered_only_to_join():
	var websocket_port := free_port()
	var host := open({websocket_port = websocket_port})
	_session.act_as_browser = true
	await _replace_lobby()
	assert_false(_find("Menu/%Create").is_visible_in_tree())
	assert_false(_session.is_searching())
	assert_eq(_text("Message"), "")
	await _type("%s:%d\n" % [LOOPBACK, websocket_port])
	await until(func(): return host.get_client_count() == 1)
