extends "web_case.gd"
## A browser in a native server's room. It draws nothing, so that it keeps its frame rate.

const State := preload("../demos/arena_state.gd")
const GUEST := "res://suites/web/guest.gd"


func test_a_browser_and_a_native_client_end_a_match_in_the_state_of_the_server():
	open_room()
	var game := Match.new(self)
	await add_bots(game)
	var visitor: Player = Arena.around(self).get_players()[0]
	var steps := [0]
	var count := func():
		steps[0] += int(Vector2(visitor.velocity.x, visitor.velocity.z).length() > 1)
	get_tree().physics_frame.connect(count)
	var reports := await game.play(20)
	get_tree().physics_frame.disconnect(count)
	assert_true(steps[0] > 60, "the browser's player has run")
	assert_true(reports.Browser.hits > 0, "the browser's player has hit")
	await game.end()
	for client in game.clients.values():
		var heard: Array = await client.result()
		heard.sort()
		assert_eq(heard, ["Hello from Browser ✓", "Hello from Native ✓"])


func test_a_wrong_password_is_rejected_and_the_right_one_lets_in():
	open_room({password = "sésame"})
	var arena := _add_arena()
	var guest := launch_in_browser(GUEST, {address = url(), passwords = ["sesame", "", "sésame"]})
	var joined: Dictionary = await guest.receive("joined", STARTING)
	var reasons: Array = joined.rejections.map(func(rejection): return rejection[0])
	assert_eq(reasons, [TandemSession.REJECT_WRONG_PASSWORD, TandemSession.REJECT_WRONG_PASSWORD])
	assert_eq(Array(multiplayer.get_peers()), [joined.id])
	guest.post("state", await State.come_to_rest(self, arena))
	await _see_off(guest, joined.id)


func test_a_hidden_tab_keeps_its_place_and_catches_up():
	open_room()
	await _hide_and_return(launch_in_browser(GUEST, {address = url()}), "direct")


func test_a_browser_joins_by_a_code_over_tls_and_keeps_its_place_while_hidden():
	var relay := await _start_relay()
	open_room({relay_url = relay.url})
	await until(session.get_join_code, 30.0)
	var order := {address = session.get_join_code(), properties = {relay_url = relay.url}}
	await _hide_and_return(launch_in_browser(GUEST, order, relay.options), "relayed")


func test_a_stock_client_in_a_browser_still_joins():
	open_room({allow_stock_clients = true})
	var packets := record(multiplayer.peer_packet)
	var guest := launch_in_browser("res://suites/web/stock_guest.gd", url())
	await until(func(): return multiplayer.get_peers().size() == 1, STARTING)
	var peer := multiplayer.get_peers()[0]
	multiplayer.send_bytes(PackedByteArray([1, 2, 3]), peer)
	await until(func(): return not packets.is_empty())
	assert_eq(packets, [[peer, PackedByteArray([4, 5])]])
	guest.post("leave")
	await guest.result()


func _add_arena(bots := 0) -> Arena:
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	arena.bots = bots
	add_child(arena)
	State.run_platform(arena, false)
	return arena


## While the tab is hidden, bots play for twice as long as a native client may be silent.
func _hide_and_return(guest: GodotProcess, route: String):
	var arena := _add_arena(2)
	var joined: Dictionary = await guest.receive("joined", STARTING)
	assert_eq(session.get_player(joined.id).route, route)
	var departures := record(session.player_left)
	var tab := Browser.new(self, guest.folder)
	await tab.hide()
	await ticks(2 * 60 * ProjectSettings.get_setting("tandem/timeout_seconds"))
	for player in arena.get_players():
		if player.is_bot:
			player.controls.bot = null
		else:
			player.respawn(Vector3(4, 0, 15))
	guest.post("state", await State.come_to_rest(self, arena))
	await ticks(60)
	assert_false(guest.has("in step"), "a hidden tab runs no frame")
	assert_eq(departures, [])
	await tab.show()
	print("In step %d ms after returning." % await _see_off(guest, joined.id))


## Returns how long the guest took to show the state that it was told.
func _see_off(guest: GodotProcess, id: int) -> int:
	var report: Dictionary = await guest.receive("in step")
	assert_eq([report.id, report.departures], [id, []])
	guest.post("leave")
	await guest.result()
	await until(func(): return session.get_client_count() == 0)
	return report.msec


## Returns its `url`, and the `options` with which a browser trusts its certificate.
func _start_relay() -> Dictionary:
	var folder := make_folder()
	var key := Crypto.new().generate_rsa(2048)
	key.save(folder.path_join("relay.key"))
	Crypto.new().generate_self_signed_certificate(key).save(folder.path_join("relay.crt"))
	var ports := [free_port(), free_port()]
	var command := (
		'cd "$0" && exec "$TANDEM_RELAY" --bind 127.0.0.1:%d --web 127.0.0.1:%d' % ports
		+ " --certificate relay.crt --key relay.key >log 2>&1"
	)
	start_program("/bin/sh", ["-c", command, folder])
	var log := folder.path_join("log")
	await until(func(): return "web_url=" in FileAccess.get_file_as_string(log))
	var hasher := HashingContext.new()
	hasher.start(HashingContext.HASH_SHA256)
	var lines := key.save_to_string(true).strip_edges().split("\n")
	hasher.update(Marshalls.base64_to_raw("".join(lines.slice(1, -1))))
	var trust := "--ignore-certificate-errors-spki-list=" + Marshalls.raw_to_base64(hasher.finish())
	return {
		url = "udp://127.0.0.1:%d wss://127.0.0.1:%d" % ports, options = ["--chromium=" + trust]
	}
