extends NetworkTestCase
## The link simulator runs on the real clock, unlike Arena's other tests.

const ARENA := preload("res://arena/arena.tscn")


func _add_arena(branch: Node) -> Arena:
	var arena: Arena = ARENA.instantiate()
	arena.bots = 0
	branch.add_child(arena)
	return arena


func test_the_sliders_change_the_link():
	own_worlds = true
	_add_arena(host_session())
	var client := _add_arena(await join_session())
	var session := client.api.session
	client.get_node("Hud/%Loss").value = 20
	client.get_node("Hud/%Latency").value = 400
	await until(
		func(): return session.get_stats().rtt_ms > 380 and session.get_stats().loss > 0, 40
	)
	assert_eq(client.get_node("Hud/%LatencyText").text, "Added latency: 400 ms")
