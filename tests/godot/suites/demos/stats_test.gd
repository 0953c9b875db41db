extends NetworkTestCase


class Talker:
	extends Node3D

	var story := ""


func _add_stats(branch: Node) -> TandemStats:
	var stats := TandemStats.new()
	stats.interval = 0.1
	branch.add_child(stats)
	return stats


func _add_talker(branch: Node) -> Talker:
	var talker := Talker.new()
	talker.name = "Talker"
	branch.add_child(talker)
	branch.multiplayer.world.replicate(talker, ["story"])
	return talker


func _graph(stats: TandemStats, caption: String) -> Array:
	return Array(stats.find_child(caption, true, false).values)


func _texts(stats: TandemStats) -> Array:
	return stats.find_children("*", "Label", true, false).map(func(label): return label.text)


func test_it_shows_ping_traffic_and_what_takes_the_bytes():
	var server := host_session()
	var client := await join_session()
	client.multiplayer.session.set_simulation(120, 0, 0)
	var talker := _add_talker(server)
	_add_talker(client)
	server.multiplayer.world.ticked.connect(func(tick): talker.story = str(tick).sha1_text())
	for branch in [server, client]:
		var stats := _add_stats(branch)
		await until(func(): return _texts(stats).has("story"))
		assert_has(_texts(stats), "%s/Talker" % branch.name)
		await until(func(): return _graph(stats, "Ping").max() > 100)
		await until(func(): return _graph(stats, "Up" if branch == server else "Down").max() > 1)


func test_the_server_stops_counting_when_it_is_hidden():
	var server := host_session()
	var client := await join_session()
	var talker := _add_talker(server)
	var copy := _add_talker(client)
	var stats := _add_stats(server)
	await until(func(): return _graph(stats, "Ping") and client.multiplayer.world.get_net_id(copy))
	stats.hide()
	await frames(2)
	talker.story = "x".repeat(300)
	await until(func(): return copy.story == talker.story)
	assert_true(server.multiplayer.world.get_traffic()[0].bytes < 300)


func test_it_counts_corrections_and_names_the_cause():
	var server := host_session()
	var client := await join_session()
	var talkers := [_add_talker(server), _add_talker(client)]
	var world: TandemWorld = client.multiplayer.world
	for talker in talkers:
		talker.multiplayer.world.predict(
			talker, func(node, _input, delta): node.position.x += delta
		)
	server.multiplayer.world.set_owner_peer(talkers[0], client.multiplayer.get_unique_id())
	var stats := _add_stats(client)
	await until(func(): return world.is_owner(talkers[1]) and talkers[1].position.x > 1)
	await until(func(): return _graph(stats, "Corrections").size() > 1)
	talkers[0].position.y = 5
	await until(
		func(): return _graph(stats, "Corrections").max() > 0 and "position" in _texts(stats)
	)


func test_rows_past_what_there_is_to_list_cost_nothing():
	var server := host_session()
	var client := await join_session()
	var names := []
	for i in 25:
		for branch in [server, client]:
			var home := Node.new()
			home.name = "Home%d" % i
			branch.add_child(home)
			var talker := _add_talker(home)
			if branch == server:
				server.multiplayer.world.ticked.connect(func(tick): talker.story = str(tick))
		names.append("Home%d/Talker" % i)
	var stats := _add_stats(server)
	stats.rows = 1000
	await until(func(): return names.all(func(each): return each in _texts(stats)))
	assert_eq(_texts(stats).size(), (25 + 20) * 2, "the objects, and one property with its blanks")


func test_it_rests_while_hidden():
	var stats := _add_stats(add_branch())
	stats.hide()
	await ticks(20)
	assert_eq(_graph(stats, "Ping"), [])
	stats.show()
	await until(func(): return not _graph(stats, "Ping").is_empty())


func test_it_needs_tandem():
	expect_error("TandemStats needs a TandemMultiplayer")
	_add_stats(add_branch("Stock", SceneMultiplayer.new()))
	await ticks(2)
