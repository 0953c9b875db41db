extends "../world/support/world_test_case.gd"
## It runs in the browser, and needs no server.

const FIXED_FPS := 60


func test_arena_plays_offline():
	var branch := add_branch()
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	branch.add_child(arena)
	await until(func(): return arena.get_players().size() == arena.bots + 1)
	var me: Player = arena.get_players().filter(func(player): return player.is_mine())[0]
	var hits := record(me.weapons.hit_confirmed)
	me.controls.bot = Bot.new(me)
	await until(func(): return not hits.is_empty(), 120.0)
	await until(func(): return arena.get_players().any(func(player): return player.kills), 120.0)


func test_physics_is_forecast():
	assert_eq(world.get_physics_mode(), TandemWorld.PHYSICS_FORECAST)


func test_what_a_browser_cannot_do_says_so():
	var session := TandemMultiplayer.of(add_branch()).session
	for attempt in [session.host, session.begin_search]:
		expect_error("browser")
		assert_eq(attempt.call(), ERR_UNAVAILABLE)
		assert_has(session.get_last_error(), "browser")
		print(session.get_last_error())
	expect_error("browser")
	assert_eq(TandemPeer.new().create_server(7777), ERR_UNAVAILABLE)
	for type in ["TandemServerRepository", "TandemAIRepository", "TandemClientRepository"]:
		expect_error("browser")
		add_child(ClassDB.instantiate(type))


func test_the_lobby_offers_only_to_join():
	var branch := add_branch()
	var lobby := TandemLobby.new()
	branch.add_child(lobby)
	await frames(3)
	var is_shown := func(control): return control.is_visible_in_tree()
	var buttons := lobby.find_children("*", "BaseButton", true, false).filter(is_shown)
	assert_eq(buttons.map(func(button): return button.text), ["Join"])
	assert_false(TandemMultiplayer.of(branch).session.is_searching())
