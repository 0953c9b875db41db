extends "lobby_case.gd"
## TandemLobby with a real relay.

const CODE := "Room/%Invitation/JoinCode"

var _relay: Program
var _url := ""


func before_each():
	_url = "udp://%s:%d" % [LOOPBACK, free_port()]
	_start_relay()
	override("tandem/relay_url", _url)
	await super()


func test_the_host_sees_its_code_large_and_copies_it():
	await _click("Menu/%Create")
	await until(_find(CODE + "/%Value").is_visible_in_tree)
	var code := _session.get_join_code()
	var label: Label = _find(CODE + "/%Value")
	assert_eq(label.text, code.left(5) + "-" + code.right(5))
	assert_true(label.get_line_height() > 2 * _find("Room/%Hint").get_line_height())
	await _steer_to(_find(CODE + "/%Copy"), [JOY_BUTTON_DPAD_UP])
	await _pad(JOY_BUTTON_A)
	assert_eq([DisplayServer.clipboard_get(), _text(CODE + "/%Copy")], [code, "Copied"])

	await enter({player_name = "Bob"}, "", DisplayServer.clipboard_get())
	await enter({player_name = "Chiyo", always_relay = true}, "", label.text)
	await until(
		func(): return _in_rows("Room/%Players", "Relayed", &"visible") == [false, false, true]
	)
	await until(func(): return _text(CODE + "/%Copy") == "Copy")
	assert_true(_find(CODE + "/%Copy").has_focus())
	await _shoot("code")
	get_window().size = Vector2i(360, 780)
	await until(func(): return _lobby.size.x == 360)
	await frames(5)
	await _shoot("code-narrow")
	for path in [CODE + "/%Value", CODE + "/%Copy", "Room/%Start"]:
		assert_true(_lobby.get_rect().encloses(_find(path).get_global_rect()), path)


func test_one_field_takes_a_code_or_an_address():
	assert_eq(_find("Menu/%Address").placeholder_text, "Join code or address")
	var host := open({password = "sesame"})
	await until(host.get_join_code)
	var code := host.get_join_code()
	for typed in [" %s %s" % [code.left(5).to_lower(), code.right(5)], address()]:
		_find("Menu/%Address").clear()
		await _fill("Menu/%Address", typed + "\n")
		await until(_find("Prompt").is_visible_in_tree)
		await _type("sesame\n")
		await until(_session.is_client)
		assert_false(_find("Room/%Invitation").is_visible_in_tree())
		await _click("Room/%Leave")

	host.leave()
	_find("Menu/%Address").clear()
	await _fill("Menu/%Address", code + "\n")
	await until(func(): return _text("Message").begins_with("No room has this code."))
	assert_eq(_text("Menu/%Address"), code, "it is still there to be corrected")


func test_internet_rooms_are_listed_after_local_ones():
	var far := open({room_name = "Capture the flag", listed = true})
	open({room_name = "Unlisted"})
	await until(func(): return _in_rows("Menu/%Rooms", "Ping") == ["Internet"])
	open({room_name = "Friday night", password = "sesame", listed = true, broadcast_enabled = true})
	var is_sorted := func():
		return _in_rows("Menu/%Rooms", "RoomName") == ["Friday night", "Capture the flag"]
	await until(is_sorted)
	await _shoot("internet")
	await _click_on(_find("Menu/%Rooms").get_child(1))
	await until(func(): return far.get_client_count() == 1 and _session.is_client())
	await _click("Room/%Leave")

	assert_false(_session.listed)
	await _click("Menu/%Listed")
	_session.broadcast_enabled = false
	await _click("Menu/%Create")
	far.begin_search()
	await until(func(): return far.get_rooms().any(func(room): return room.name == "Ann"))


func test_it_says_that_the_relay_is_down_until_it_is_back():
	override("tandem/connect_timeout_seconds", 1.0)
	_relay.kill()
	await _replace_lobby()
	await until(_find("Menu/%RelayProblem").is_visible_in_tree)
	assert_has(_text("Menu/%RelayProblem"), "does not answer")
	await _shoot("no-list")
	await _click("Menu/%Create")
	await until(func(): return "does not answer" in _text(CODE + "/%Note"))
	assert_true(_find(CODE + "/%Note").is_visible_in_tree())
	assert_false(_find(CODE + "/%Copy").is_visible_in_tree())
	await _shoot("no-code")
	_start_relay()
	await until(_find(CODE + "/%Value").is_visible_in_tree)
	assert_false(_find(CODE + "/%Note").is_visible_in_tree())


func test_it_waits_for_a_code_only_where_one_is_coming():
	_session.host()
	assert_eq(_text(CODE + "/%Note"), "Getting a code…")
	_session.leave()
	start_server(branch_of(_session))
	await until(_find("Room").is_visible_in_tree)
	assert_false(_find("Room/%Invitation").is_visible_in_tree())
	_session.leave()

	_session.relay_url = ""
	await until(func(): return _find("Menu/%Address").placeholder_text.begins_with("Address"))
	assert_false(_find("Menu/%Listed").visible)
	await _click("Menu/%Create")
	assert_false(_find("Room/%Invitation").is_visible_in_tree())


func _start_relay():
	var bind := ["--bind", _url.trim_prefix("udp://")]
	_relay = start_program(OS.get_environment("TANDEM_RELAY"), bind)


func _in_rows(list: String, label: String, property := &"text") -> Array:
	return _find(list).get_children().map(func(row): return row.get_node("%" + label).get(property))
