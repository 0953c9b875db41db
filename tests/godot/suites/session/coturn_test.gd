extends "relay_case.gd"
## A relayed game whose traffic coturn carries.

const SECRET := "a secret of the tests, which is long enough"

var _coturn: Program
var _turn_port := 0


func before_each():
	override("tandem/timeout_seconds", 60.0)
	override("tandem/connect_timeout_seconds", 20.0)
	_turn_port = free_port()
	_start_coturn()
	relay_url = "udp://%s:%d" % [LOOPBACK, free_port()]
	OS.set_environment("TANDEM_TURN_SECRET", SECRET)
	start_relay(["--turn", "%s:%d" % [LOOPBACK, _turn_port], "--allocations", "0"])


func test_a_game_goes_through_coturn_and_outlives_its_restart():
	var host := await open_with_code({always_relay = true})
	var guests := []
	for is_page in [false, false, true]:
		guests.append(await enter({act_as_browser = is_page}, "", host.get_join_code()))
	assert_eq(column(host, "route"), ["direct", "relayed", "relayed", "relayed"])
	var packets := record(api(host).peer_packet)
	var bytes := Crypto.new().generate_random_bytes(200_000)
	api(guests[0]).send_bytes(bytes, 1)
	await until(func(): return packets, 30.0)
	assert_true(packets[0][1] == bytes)

	_coturn.kill()
	_start_coturn()
	for guest in guests:
		await assert_talks(guest)


func test_a_new_room_on_the_same_port_is_relayed_too():
	var host := await open_with_code({always_relay = true})
	await enter({}, "", host.get_join_code())
	host.leave()
	assert_eq(host.host(port), OK)
	await until(func(): return host.get_join_code(), 30.0)
	await assert_talks(await enter({}, "", host.get_join_code()))


func _start_coturn():
	var folder := make_folder()
	var options := [
		"-n --no-cli --no-tls --no-dtls --no-tcp --no-stdout-log --relay-threads=1",
		"--listening-ip=%s --relay-ip=%s --allow-loopback-peers" % [LOOPBACK, LOOPBACK],
		"--listening-port=%d --realm=tandem --use-auth-secret" % _turn_port,
	]
	var arguments := Array(" ".join(options).split(" ")) + ["--static-auth-secret=" + SECRET]
	for file in ["pidfile", "log-file", "userdb"]:
		arguments.append("--%s=%s" % [file, folder.path_join(file)])
	_coturn = start_program(OS.get_environment("TURNSERVER"), arguments)
