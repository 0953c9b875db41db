@tool
extends "editor_case.gd"
## One click runs real games, which the debugger's tab then watches. None of that is exported.

const Playtest := preload("res://addons/tandem/editor/playtest/playtest.gd")
const TrafficTab := preload("res://addons/tandem/editor/debugger/traffic_tab.gd")


## What each game last wrote of itself, by the name of its player.
func games() -> Dictionary:
	var states := {}
	for file in find_files("user://", "state"):
		var state: Dictionary = FileAccess.open(file, FileAccess.READ).get_var()
		states[state.name] = state.merged({pid = file.get_file().to_int()})
	return states


func tabs() -> Array:
	return all("VBoxContainer").filter(func(node): return node is TrafficTab)


func bring_into_sight(tab: Control):
	var node: Node = tab
	while node.get_parent() is Control:
		if node is EditorDock:
			node.make_visible()
		elif node.get_parent() is TabContainer:
			node.show()
		node = node.get_parent()


func is_playing(state: Dictionary) -> bool:
	return state.players == 3 and state.started


func test_one_click_runs_a_host_and_lagging_clients_whose_traffic_the_tab_shows():
	after(EditorInterface.stop_playing_scene)
	# The editor then moves its debugger to the next port, and the clients must follow.
	var squatter := TCPServer.new()
	squatter.listen(
		EditorInterface.get_editor_settings().get_setting("network/debug/remote_port"), "127.0.0.1"
	)
	var bar := one("HBoxContainer", "name", &"TandemPlaytest")
	one("SpinBox", "name", &"Latency", bar).value = 300
	EditorInterface.play_main_scene()
	await until(func(): return "Player" in games(), PATIENCE, "a plain run")
	await until(func(): return one("Label", "text", "Waiting for the game.") != null, PATIENCE)
	assert_eq(games()["Player"].status, TandemSession.STATUS_LOCAL)
	all("Button", bar)[0].pressed.emit()
	await until(func(): return games().values().filter(is_playing).size() == 3, PATIENCE, "playing")
	assert_eq(games()["Host"].status, TandemSession.STATUS_SERVER)
	for name in ["Client 1", "Client 2"]:
		assert_eq(games()[name].status, TandemSession.STATUS_CLIENT)
		assert_eq(Array(games()[name].arguments), ["two words"])
		await until(func(): return games()[name].rtt_ms > 280, PATIENCE, "the lag of " + name)
	assert_eq(games().values().filter(func(it): return it.probed), [])
	assert_eq(
		tabs().map(func(tab): return one("SpinBox", "name", &"Latency", tab).value),
		[0.0, 300.0, 300.0]
	)

	var tab: Control = tabs()[0]
	var objects: Tree = one("Tree", "name", &"Object", tab)
	var properties: Tree = one("Tree", "name", &"Property", tab)
	bring_into_sight(tab)
	await until(func(): return objects.get_root().get_child_count() == 3, PATIENCE, "three heroes")
	await until(func(): return "transform" in texts(properties), PATIENCE)
	assert_true(one("Label", "text", "Host, sending to 2 clients", tab) != null)
	var hero := item_named(objects, "Game/1")
	assert_eq(hero.get_first_child().get_text(0), "diary", "the largest comes first")
	assert_has(hero.get_text(1), "B/s")
	assert_eq([games()["Host"].probed, games()["Client 1"].probed], [true, false])
	var filter: LineEdit = one("LineEdit", "placeholder_text", "Filter", tab)
	filter.text = "transf"
	filter.text_changed.emit(filter.text)
	await until(func(): return texts(properties) == ["", "transform"], PATIENCE, "the filter")
	var branches: OptionButton = all("OptionButton", tab)[0]
	assert_eq([branches.text, branches.get_item_text(1)], ["/root", "/root/Game/Side"])
	branches.item_selected.emit(1)
	await until(func(): return one("Label", "text", "Offline", tab) != null, PATIENCE, "the branch")

	bring_into_sight(tabs()[1])
	# The clients start together, so either can have this tab.
	var probed := func(): return games().values().filter(func(it): return it.probed)
	await until(func(): return probed.call().size() == 1 and not games()["Host"].probed, PATIENCE)
	var watched: String = probed.call()[0].name
	await until(
		func(): return "diary" in texts(one("Tree", "name", &"Property", tabs()[1])), PATIENCE
	)
	one("SpinBox", "name", &"Latency", tabs()[1]).value = 900
	await until(func(): return games()[watched].rtt_ms > 700, PATIENCE, "the new lag")
	one("Button", "toggle_mode", true, tabs()[1]).button_pressed = true
	await until(func(): return not games()[watched].probed, PATIENCE, "the pause")

	var processes := games().values().map(func(it): return "/proc/%d" % it.pid)
	EditorInterface.stop_playing_scene()
	await until(
		func(): return not processes.any(DirAccess.dir_exists_absolute), PATIENCE, "the end"
	)


func test_the_main_run_arguments_are_split_as_a_shell_would():
	var words := Playtest.split_arguments(""" --a  "b c" 'd "e"' f""")
	assert_eq(Array(words), ["--a", "b c", 'd "e"', "f"])
