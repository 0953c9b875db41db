extends RefCounted
## A match of Arena on the test's own dedicated server, between bots that are each a process.

const State := preload("arena_state.gd")
const CLIENT := "res://suites/demos/arena_bot_client.gd"
const ROW := "%-7s %8s %11s %9s %12s %6s %5s  %s"

## The processes of [constant CLIENT], by their players' names.
var clients := {}

var _test: TestCase
var _arena: Arena


func _init(test: TestCase):
	_test = test
	_arena = load("res://arena/arena.tscn").instantiate()
	_arena.bots = 0
	test.add_child(_arena)


## Asserts that every client ends in the server's state, and returns their reports. It lasts
## at least [param seconds], and until everyone has fired.
func play(seconds: int) -> Dictionary:
	await State.gather(clients, "ready")
	_test.assert_eq(_arena.get_players().size(), clients.size())
	var served := {}
	for player in _arena.get_players():
		served[player.nickname] = _test.record(player.weapons.predictor.event)

	State.tell(clients, "play")
	await _test.ticks(seconds * Engine.physics_ticks_per_second)
	await _test.until(func(): return not served.values().has([]), 120.0, "everyone fires")
	State.tell(clients, "stop")
	await State.gather(clients, "stopped")
	State.run_platform(_arena, false)
	State.tell(clients, "state", await State.come_to_rest(_test, _arena))
	var reports := await State.gather(clients, "report")

	print(
		ROW % ["Client", "Ping ms", "Down kB/s", "Up kB/s", "Corrections", "Shots", "Hits", "State"]
	)
	for label in clients:
		var report: Dictionary = reports[label]
		var difference := State.difference(report.state, State.capture(_arena))
		_print_row(label, report, "DIFFERS" if difference else "agrees with the server")
		_test.assert_eq(difference, "", label)
		_test.assert_between(report.hits, 0, served[label].size(), "hits of " + label)
	return reports


func end():
	State.tell(clients, "leave")
	for client in clients.values():
		await client.result()


func _print_row(label: String, report: Dictionary, verdict: String):
	var rates := ["%.1f" % (report.download_rate / 1000), "%.1f" % (report.upload_rate / 1000)]
	var counts := [report.corrections, report.shots, report.hits]
	print(ROW % ([label, roundi(report.rtt_ms)] + rates + counts + [verdict]))
