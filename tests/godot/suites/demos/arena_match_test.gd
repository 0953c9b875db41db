extends NetworkTestCase
## A dedicated server and three bot clients, each a process. `ci/demo --headless` runs this.

const State := preload("arena_state.gd")
const TIMEOUT := 240.0
const SECONDS := 20
const ROUND_TRIP_MS := 150
const LOSS_PERCENT := 2
const NAMES := ["Ann", "Bob", "Cat"]
const ROW := "%-7s %8s %11s %9s %12s %6s %5s  %s"


func test_every_client_ends_in_the_state_of_the_server():
	Engine.max_fps = 60
	TandemMultiplayer.of(self).session.dedicated = true
	host_session(self)
	var arena: Arena = load("res://arena/arena.tscn").instantiate()
	arena.bots = 0
	add_child(arena)
	var clients := {}
	for label in NAMES:
		var order := {
			name = label, port = port, round_trip_ms = ROUND_TRIP_MS, loss_percent = LOSS_PERCENT
		}
		clients[label] = launch("res://suites/demos/arena_bot_client.gd", order)
	await State.gather(clients, "ready")
	assert_eq(arena.get_players().size(), NAMES.size())
	var served := {}
	for player in arena.get_players():
		served[player.nickname] = record(player.weapons.predictor.event)

	State.tell(clients, "play")
	await ticks(SECONDS * Engine.physics_ticks_per_second)
	State.tell(clients, "stop")
	await State.gather(clients, "stopped")
	State.run_platform(arena, false)
	State.tell(clients, "state", await State.come_to_rest(self, arena))
	var reports := await State.gather(clients, "report")

	print("%d s at %d ms round trip and %d%% loss" % [SECONDS, ROUND_TRIP_MS, LOSS_PERCENT])
	print(
		ROW % ["Client", "Ping ms", "Down kB/s", "Up kB/s", "Corrections", "Shots", "Hits", "State"]
	)
	for label in NAMES:
		var report: Dictionary = reports[label]
		var difference := State.difference(report.state, State.capture(arena))
		_print_row(label, report, "DIFFERS" if difference else "agrees with the server")
		assert_eq(difference, "", label)
		assert_between(report.hits, 0, served[label].size(), "hits of " + label)
	assert_true(reports.values().any(func(report): return report.hits > 0), "someone hit")
	State.tell(clients, "leave")
	for client in clients.values():
		await client.result()


func test_the_comparison_notices_a_difference():
	var state := {1: [Vector3.ZERO, 100]}
	assert_eq(State.difference(state, {1: [Vector3(0.001, 0, 0), 100]}), "")
	for other in [{1: [Vector3(0.02, 0, 0), 100]}, {1: [Vector3.ZERO, 99]}, {2: state[1]}, {}]:
		assert_ne(State.difference(state, other), "")


func _print_row(label: String, report: Dictionary, verdict: String):
	var rates := ["%.1f" % (report.download_rate / 1000), "%.1f" % (report.upload_rate / 1000)]
	var counts := [report.corrections, report.shots, report.hits]
	print(ROW % ([label, roundi(report.rtt_ms)] + rates + counts + [verdict]))
