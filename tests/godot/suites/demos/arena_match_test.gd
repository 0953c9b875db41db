extends NetworkTestCase
## A dedicated server and three bot clients, each a process. `ci/demo --headless` runs this.

const Match := preload("arena_match.gd")
const State := preload("arena_state.gd")
const TIMEOUT := 240.0
const SECONDS := 20
const ROUND_TRIP_MS := 150
const LOSS_PERCENT := 2
const NAMES := ["Ann", "Bob", "Cat"]


func test_every_client_ends_in_the_state_of_the_server():
	Engine.max_fps = 60
	TandemMultiplayer.of(self).session.dedicated = true
	host_session(self)
	var game := Match.new(self)
	for label in NAMES:
		var order := {
			name = label,
			address = "%s:%d" % [LOOPBACK, port],
			round_trip_ms = ROUND_TRIP_MS,
			loss_percent = LOSS_PERCENT,
		}
		game.clients[label] = launch(Match.CLIENT, order)
	print("%d s at %d ms round trip and %d%% loss" % [SECONDS, ROUND_TRIP_MS, LOSS_PERCENT])
	var reports := await game.play(SECONDS)
	assert_true(reports.values().any(func(report): return report.hits > 0), "someone hit")
	await game.end()


func test_the_comparison_notices_a_difference():
	var state := {1: [Vector3.ZERO, 100]}
	assert_eq(State.difference(state, {1: [Vector3(0.001, 0, 0), 100]}), "")
	for other in [{1: [Vector3(0.02, 0, 0), 100]}, {1: [Vector3.ZERO, 99]}, {2: state[1]}, {}]:
		assert_ne(State.difference(state, other), "")
