extends "res://suites/objects/objects_case.gd"
## What a real NATS server refuses.

const NEEDS := "kill"
const TIMEOUT := 180.0
const USER := "authorization { users = [{user: game, password: %s, permissions: {%s}}] }"

var _config: String


func before_each():
	_config = make_folder().path_join("nats.conf")


func configure(text: String):
	FileAccess.open(_config, FileAccess.WRITE).store_string(text)


func start_with(text: String):
	configure(text)
	await start_nats(["--config", _config])
	if "users" in text:
		bus_url = "nats://game:word@127.0.0.1:%d" % nats.port


## Returns the emissions of its [code]started[/code], after waiting for longer than a start takes.
func start_refused_ai(cause: String) -> Array:
	expect_error(cause)
	var ai: TandemAIRepository = add(TandemAIRepository.new())
	ai.bus_url = bus_url
	var started := record(ai.started)
	ai.start()
	await until(func(): return error_count(cause) > 0)
	var begin := Time.get_ticks_msec()
	await until(func(): return Time.get_ticks_msec() > begin + 3500)
	return started


func test_an_ai_that_may_not_subscribe_starts_only_once_it_may():
	await start_with(USER % ["word", 'subscribe: {deny: "tandem.default.ais"}'])
	var cause := 'Permissions Violation for Subscription to "tandem.default.ais"'
	var started := await start_refused_ai(cause)
	assert_eq([started, error_count(cause)], [[], 1])
	configure(USER % ["word", 'subscribe: ">"'])
	nats.reload()
	await until(func(): return started)
	var id: int = _nodes[0].create_object("Thing", 1, 5).object_id
	var server := start_server()
	server.require_authentication = false
	var client := await connect_client(server.get_port())
	await look(client, 1, [5])
	assert_eq(things(client), {id: 100})


func test_an_ai_that_may_not_publish_does_not_start():
	await start_with(USER % ["word", 'publish: {deny: ">"}'])
	assert_eq(await start_refused_ai("Permissions Violation for Publish"), [])


func test_an_ai_with_too_few_subscriptions_does_not_start():
	await start_with("max_subscriptions: 2")
	assert_eq(await start_refused_ai("maximum subscriptions exceeded"), [])


func test_a_server_that_is_refused_takes_no_client():
	await start_with(USER % ["word", 'subscribe: {deny: ">"}'])
	expect_error("Permissions Violation for Subscription")
	var client := make_client()
	var endings := record(client.disconnected)
	client.connect_to_server("127.0.0.1:%d" % start_server().get_port())
	await until(func(): return endings)
	assert_eq(endings[0][1], "The server cannot reach its bus.")


func test_a_subject_that_is_refused_later_is_named():
	await start_with(USER % ["word", 'publish: {deny: "tandem.default.zone.>"}'])
	var ai := await start_ai()
	var cause := 'Permissions Violation for Publish to "tandem.default.zone.1.5"'
	expect_error(cause)
	ai.create_object("Thing", 1, 5)
	await until(func(): return error_count(cause) > 0)


func test_a_subscription_that_is_refused_later_is_asked_for_until_it_is_allowed():
	await start_with(USER % ["word", 'subscribe: {deny: "tandem.default.zone.1.6"}'])
	var cause := 'Permissions Violation for Subscription to "tandem.default.zone.1.6"'
	var views := await watch_two_zones(cause)
	configure(USER % ["word", 'subscribe: ">"'])
	nats.reload()
	await assert_both_come_to_hear(views)


func test_a_subscription_over_the_cap_is_asked_for_until_there_is_room():
	# A server has two of its own. The cap leaves it three zones: 3, 4 and 5.
	await start_with("max_subscriptions: 5")
	var views := await watch_two_zones("maximum subscriptions exceeded", [3, 4])
	views[0].get_repository().remove_interest(1)
	await assert_both_come_to_hear(views)


## Returns a client's views of things in the zones 5 and 6, once NATS has refused the second zone.
func watch_two_zones(cause: String, zones_before := [3]) -> Array:
	var server := start_server()
	server.require_authentication = false
	var ai := await start_ai()
	var client := await connect_client(server.get_port())
	await look(client, 1, zones_before)
	expect_error(cause)
	var views := []
	for zone in [5, 6]:
		var id := ai.create_object("Thing", 1, zone).object_id
		await look(client, 1, [zone])
		views.append(client.get_object(id))
		views[-1].set_meta("original", ai.get_object(id))
	await until(func(): return error_count(cause) > 0)
	return views


## Counts in both zones all the while. The first must miss nothing when the second is asked for.
func assert_both_come_to_hear(views: Array):
	var sent := []
	await until(
		func():
			for view in views:
				view.get_meta("original").send_update("count", [sent.size()])
			sent.append(sent.size())
			return views[1].heard("count"),
		60
	)
	await until(func(): return views.all(func(view): return sent[-1] in view.heard("count")))
	assert_eq(views[0].heard("count"), sent)


func test_a_password_that_is_refused_after_an_outage_is_named():
	await start_with(USER % ["word", 'publish: ">"'])
	await start_ai()
	expect_error("The bus cannot be reached")
	nats.kill()
	await until(func(): return error_count("The bus cannot be reached") > 0)
	var cause := "NATS refused the connection: authorization violation"
	expect_error(cause)
	configure(USER % ["another", 'publish: ">"'])
	await nats.start()
	await until(func(): return error_count(cause) > 0)


func test_only_a_field_that_is_over_max_payload_by_itself_is_refused():
	await start_with("max_payload: 4096")
	var port := start_server().get_port()
	var ai := await start_ai()
	ai.create_global_object("Gate", GATE)
	var thing := ai.create_object("Thing", 1, 5)
	var client := await join(port)
	await look(client, 1, [5])
	expect_error('"tandem.default.zone.1.5": it is over the max_payload of 4096 bytes')
	thing.send_update("wave", ["x".repeat(5000)])
	for number in 2000:
		thing.send_update("count", [number])
	var view := client.get_object(thing.object_id)
	await until(func(): return 1999 in view.heard("count"))
	assert_eq([view.heard("count"), view.heard("wave")], [range(2000), []])


func test_a_slow_consumer_is_told_so_and_misses_nothing():
	await start_with('max_payload: 100000, max_pending: 4000000, write_deadline: "1s"')
	var ai := await start_ai()
	var own_gate := ai.create_global_object("Gate", GATE + 1)
	var consumer := launch(get_script().resource_path, {bus = bus_url})
	var pid := str(await consumer.receive("pid"))
	await until(func(): return own_gate.heard("welcome"))
	OS.execute("kill", ["-STOP", pid])
	for number in 240:
		ai.send_to_object("Gate", GATE, "setMotto", [str(number).rpad(60000)])
		await frames(1)
	await until(nats.has_logged.bind("Slow Consumer"), 60)
	OS.execute("kill", ["-CONT", pid])
	assert_eq(await consumer.receive("mottos", 60), range(240))
	await consumer.result()


## The slow consumer.
func run(order):
	bus_url = order.bus
	var gate := (await start_ai()).create_global_object("Gate", GATE)
	gate.calls.clear()
	allow_error("The bus cannot be reached")
	expect_error("as it does a slow consumer")
	# This follows the subscription, so it tells the parent that NATS has that.
	gate.get_repository().send_to_object("Gate", GATE + 1, "welcome", [0])
	parent.post("pid", OS.get_process_id())
	await until(func(): return gate.calls.size() >= 240, 60)
	parent.post("mottos", gate.heard("motto").map(func(motto): return int(motto)))
