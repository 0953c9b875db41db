extends "nat_case.gd"
## Prints the tables of `ci/bench joins`. It is no test, as times depend on the machine.

const TIMEOUT := 900.0
const ROUNDS := 7


func measure_joins_from_a_home_that_keeps_its_ports():
	build(KEEPS_PORTS)
	var host := await host_with_code()
	print("| Routers | Route | Median | Slowest |\n|---|---|---|---|")
	await _time_joins("Both keep their ports", host, network.add_router(KEEPS_PORTS))
	await _time_joins("The guest's chooses random ports", host, network.add_router(RANDOM_PORTS))
	await _time_joins("One for both, without a hairpin", host, home)


func measure_joins_from_a_home_with_random_ports():
	build(RANDOM_PORTS)
	var host := await host_with_code()
	await _time_joins("The host's chooses random ports", host, network.add_router(KEEPS_PORTS))
	await _time_joins("Both choose random ports", host, network.add_router(RANDOM_PORTS))


func measure_stalls():
	build(KEEPS_PORTS)
	var host := await host_with_code()
	print("\n| In a game | Route | Median stall | Longest |\n|---|---|---|---|")
	for kind in [KEEPS_PORTS, RANDOM_PORTS]:
		var router := network.add_router(kind)
		var friend := add_friend(router)
		await invite(host, friend)
		var route := "relayed" if kind == RANDOM_PORTS else "direct"
		var changes := {
			"The guest's mappings expire": router.forget_mappings,
			"The guest's address changes": network.renumber.bind(router),
			"The host's address changes": network.renumber.bind(home),
		}
		for title in changes:
			var times := []
			for round in 3:
				await assert_route(host, friend, route)
				changes[title].call()
				var started := Time.get_ticks_msec()
				await talk(host, [friend])
				times.append(Time.get_ticks_msec() - started)
			_print_row(title, route, times)
		await friend.quit()


func _time_joins(title: String, host: TandemSession, router: Network.Router):
	var friend := add_friend(router)
	var times := []
	var routes := {}
	for round in ROUNDS:
		times.append((await invite(host, friend)).msec)
		routes[host.get_player(friend.id).route] = true
		await friend.ask(&"leave")
		await until(func(): return host.get_client_count() == 0)
		# Within the relay's limit on the rooms that one address may enter.
		await ticks(3 * Engine.physics_ticks_per_second)
	_print_row(title, " and ".join(routes.keys()), times)
	await friend.quit()


func _print_row(title: String, route: String, msec: Array):
	msec.sort()
	var seconds := [msec[msec.size() / 2] / 1000.0, msec[-1] / 1000.0]
	print("| %s | %s | %.2f s | %.2f s |" % ([title, route] + seconds))
