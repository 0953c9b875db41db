extends NetworkTestCase
## A client whose project has another tick rate than its server's.

const HOST := "res://suites/game/host_process.gd"
const SERVER_RATE := 20
const OWN_RATE := 50

var host: GodotProcess


func before_each():
	host = launch(HOST, null, true, {"physics/common/physics_ticks_per_second": SERVER_RATE})
	port = await host.receive("port")
	Engine.physics_ticks_per_second = OWN_RATE


func test_the_default_api_adopts_the_servers_rate_until_it_leaves():
	await join_session(self)
	await until(func(): return Engine.physics_ticks_per_second == SERVER_RATE)
	multiplayer.session.leave()
	await until(multiplayer.session.is_local)
	assert_eq(Engine.physics_ticks_per_second, OWN_RATE)


func test_the_api_of_a_branch_leaves_the_engine_alone_and_warns():
	var warning := "The server runs 20 physics ticks a second and this client 50"
	expect_error(warning)
	await join_session()
	await until(func(): return error_count(warning) > 0)
	assert_eq(Engine.physics_ticks_per_second, OWN_RATE)
