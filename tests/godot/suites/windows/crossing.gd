extends NetworkTestCase
## Games between Linux and Windows. `ci/test windows` runs it on Linux, with Wine at hand.

const Match := preload("../demos/arena_match.gd")
const TIMEOUT := 600.0
const PAIRS := [
	["Linux", "Linux"], ["Windows", "Windows"], ["Linux", "Windows"], ["Windows", "Linux"]
]


func launch_on(system: String, script: String, order: Dictionary) -> GodotProcess:
	var wine := ["sh", "-c", 'shift; exec "$0" "$@"', OS.get_environment("TANDEM_WINE_GODOT")]
	return launch(script, order, true, {}, wine if system == "Windows" else [])


func play_arena(server_system: String, client_system: String):
	var server := launch_on(server_system, "res://suites/windows/arena_server.gd", {})
	var address := "%s:%d" % [LOOPBACK, await server.receive("port", 120.0)]
	var clients := {}
	var folders := {}
	for label in ["Ann", "Bob", "Cat"]:
		var order := {name = label, address = address, round_trip_ms = 150, loss_percent = 2}
		clients[label] = launch_on(client_system, Match.CLIENT, order)
		folders[label] = clients[label].folder
	server.post("clients", folders)
	var report: Dictionary = await server.receive("report", 400.0)
	assert_eq([report.system, report.agreed], [server_system, 3])
	assert_true(report.hits > 0, "someone hit")
	for process in clients.values() + [server]:
		process.post("leave")
		await process.result()


func test_arena_with_a_linux_server_and_windows_clients():
	await play_arena("Linux", "Windows")


func test_arena_with_a_windows_server_and_linux_clients():
	await play_arena("Windows", "Linux")


func test_prediction_between_systems_is_corrected_no_more_than_between_two_alike():
	var counts := []
	for pair in PAIRS:
		var server := launch_on(pair[0], "res://suites/windows/course.gd", {})
		var order := {port = await server.receive("port", 120.0)}
		var report: Dictionary = await (
			launch_on(pair[1], "res://suites/windows/course.gd", order).result(240.0)
		)
		assert_eq([await server.result(), report.system], pair)
		assert_true(report.jumps > 5 and report.walls > 5, "it runs about: %s" % report)
		print("%s server, %s client: %d corrections" % (pair + [report.corrections]))
		counts.append(report.corrections)
	# A stall of a busy machine causes one.
	assert_between(max(counts[2], counts[3]), 0, max(counts[0], counts[1]) + 2)
