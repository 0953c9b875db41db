extends "web_case.gd"
## The export of the demos' own project, drawn, and played with the keyboard and the mouse.

const MIDDLE := Vector2(480, 270)

var _tab: Browser


func test_a_person_joins_from_the_lobby_and_plays_on_after_a_panic():
	open_room({game_id = "Arena"})
	await _open_demo()
	await _tab.shoot("menu")
	for character in url():
		await _tab.press(character, "KeyA")
	await _tab.press("Enter")
	await until(func(): return session.get_client_count() == 1, 120.0)
	await _tab.wait_for_frames(10)
	await _tab.press("Enter")
	await until(func(): return session.get_players()[0].ready, 120.0)
	await _tab.shoot("room")

	session.start_game()
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	arena.bots = 0
	# Where the demo has it.
	var launcher := Node.new()
	launcher.name = "Launcher"
	launcher.add_child(arena)
	get_tree().root.add_child(launcher)
	after(launcher.free)
	await until(func(): return arena.get_players().size() == 1, 120.0)
	var player := arena.get_players()[0]
	await _walk(player, "w", "KeyW")
	var shots := record(player.weapons.predictor.event)
	for is_down in [true, false, true]:
		await _tab.hold_button(MIDDLE, is_down)
		await _tab.wait_for_frames(3)
	await until(func(): return not shots.is_empty(), 120.0)
	await _tab.hold_button(MIDDLE, false)
	assert_true(_count_colours(await _tab.shoot("arena")) > 500, "the level is drawn")
	assert_false("ERROR" in _tab.output() or "WARNING" in _tab.output(), _tab.output())

	await _tab.evaluate("window.breakTheClock = true")
	await until(func(): return "[panic" in _tab.output(), 120.0)
	await _walk(player, "s", "KeyS")
	assert_eq(_tab.output().count("[panic"), 1)


func _open_demo():
	var folder := make_folder()
	var command := 'exec "$TANDEM_WEB_GODOT" --path "$TANDEM_WEB_DEMOS" -- "$0" >"$0/log" 2>&1'
	start_program("/bin/sh", ["-c", command, folder])
	_tab = Browser.new(self, folder)
	var window := {width = 960, height = 540, deviceScaleFactor = 1, mobile = false}
	await _tab.ask("Emulation.setDeviceMetricsOverride", window)
	await until(func(): return "Build configuration" in _tab.output(), 240.0)
	await _tab.wait_for_frames(10)


func _walk(player: Player, key: String, code: String):
	var start := player.position
	await _tab.hold(key, code)
	await until(func(): return player.position.distance_to(start) > 2.0, 240.0, "walking")
	await _tab.hold(key, code, false)
	await until(func(): return player.velocity.is_zero_approx(), 120.0, "stopping")


func _count_colours(image: Image) -> int:
	var colours := {}
	for y in range(0, image.get_height(), 4):
		for x in range(0, image.get_width(), 4):
			colours[image.get_pixel(x, y)] = true
	return colours.size()
