extends "nat_case.gd"
## Arena's match between bots, by a join code, with one client on each route.

const Match := preload("../demos/arena_match.gd")

const TIMEOUT := 300.0
const SECONDS := 6


func test_clients_on_both_routes_end_in_the_state_of_the_server():
	build(KEEPS_PORTS)
	var session := TandemMultiplayer.of(self).session
	session.relay_url = settings["tandem/relay_url"]
	session.dedicated = true
	assert_eq(session.host(), OK)
	await until(session.get_join_code, 30.0)
	var game := Match.new(self)
	var homes := {direct = KEEPS_PORTS, relayed = RANDOM_PORTS}
	for route: String in homes:
		var machine := network.add_machine(network.add_router(homes[route]))
		var order := {
			name = route, address = session.get_join_code(), round_trip_ms = 0, loss_percent = 2
		}
		game.clients[route] = machine.launch(Match.CLIENT, order, settings)
	await game.play(SECONDS)
	assert_eq(session.get_players().size(), 2)
	for player in session.get_players():
		assert_eq(player.route, player.name)
	await game.end()
