extends NetworkTestCase
## The sample of docs/dedicated-servers.md.


func serve() -> void:
	var session := TandemMultiplayer.of(self).session
	session.dedicated = true
	session.password = OS.get_environment("ROOM_PASSWORD")
	if session.host() != OK:
		get_tree().quit(1)


func test_the_room_has_the_password_and_no_player_of_its_own():
	OS.set_environment("ROOM_PASSWORD", "sesame")
	var session := TandemMultiplayer.of(self).session
	session.default_port = free_port()
	session.bind_address = LOOPBACK
	session.broadcast_enabled = false
	serve()
	var guest := add_branch("Client")
	guest.multiplayer.session.join("%s:%d" % [LOOPBACK, session.default_port], "sesame")
	await until(func(): return guest.multiplayer.session.is_client())
	var ids := session.get_players().map(func(player): return player.id)
	assert_eq(ids, [guest.multiplayer.get_unique_id()])
