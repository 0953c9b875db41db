extends NetworkTestCase
## A dedicated server with two bots, and two bot clients, each a process.
## `ci/demo --headless` runs this.

const Match := preload("arena_state.gd")
const State := preload("yard_state.gd")
const TIMEOUT := 240.0
const SECONDS := 10
const LINK := {round_trip_ms = 150, loss_percent = 2}
const ROW := "%-7s %8s %16s %15s  %s"


func test_every_client_ends_in_the_state_of_the_server():
	Engine.max_fps = 60
	TandemMultiplayer.of(self).session.dedicated = true
	host_session(self)
	var yard: Yard = load("res://yard/yard.tscn").instantiate()
	add_child(yard)
	var clients := {}
	for label in ["Ann", "Bob"]:
		var order := LINK.merged({port = port, drives = label == "Bob"})
		clients[label] = launch("res://suites/demos/yard_bot_client.gd", order)
	await Match.gather(clients, "ready")
	assert_eq(yard.get_players().size(), Yard.PLACES)

	Match.tell(clients, "play")
	await ticks(SECONDS * Engine.physics_ticks_per_second)
	Match.tell(clients, "stop")
	yard.get_players().map(State.rest)
	await Match.gather(clients, "stopped")
	await _come_to_rest(yard)
	Match.tell(clients, "state", State.capture(yard))
	var reports := await Match.gather(clients, "report")

	print("%d s at %d ms round trip and %d%% loss" % ([SECONDS] + LINK.values()))
	print(ROW % ["Client", "Ping ms", "Frames carrying", "Frames driving", "State"])
	for label in clients:
		var report: Dictionary = reports[label]
		var difference := Match.difference(report.state, State.capture(yard))
		var verdict := "DIFFERS" if difference else "agrees with the server"
		print(ROW % [label, roundi(report.rtt_ms), report.carrying, report.driving, verdict])
		assert_eq(difference, "", label)
	Match.tell(clients, "leave")
	for client in clients.values():
		await client.result()


## A ball rolls for long, and a car creeps down a ramp, so the server stops them.
func _come_to_rest(yard: Yard):
	await ticks(Engine.physics_ticks_per_second)
	for body in yard.get_node("Things").get_children() + [yard.ball]:
		body.freeze = true
	var before := {}
	while Match.difference(State.capture(yard), before):
		before = State.capture(yard)
		await ticks(Engine.physics_ticks_per_second)
