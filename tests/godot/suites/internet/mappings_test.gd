extends "nat_case.gd"
## A game goes on when a router changes its mind. `ci/bench joins` says how long it stalls.

var _host: TandemSession
var _routers := []
var _friends := []


func before_each():
	# So that a busy machine drops nobody. A link that had to be resumed would not count as going on.
	settings["tandem/timeout_seconds"] = 60.0
	build(KEEPS_PORTS)
	_routers = [network.add_router(KEEPS_PORTS), network.add_router(RANDOM_PORTS)]
	_friends = _routers.map(add_friend)
	_host = await host_with_code()
	for friend in _friends:
		await invite(_host, friend)
	await _assert_routes("direct", "relayed")


func test_both_routes_outlast_mappings_that_expire_or_become_random():
	for router in _routers + [home]:
		router.forget_mappings()
	await _assert_routes("direct", "relayed")
	_routers[0].turn_random()
	await _assert_routes("relayed", "relayed")


func test_both_routes_outlast_a_new_public_address_on_either_side():
	var code := _host.get_join_code()
	for router in _routers:
		network.renumber(router)
	await _assert_routes("direct", "relayed")
	network.renumber(home)
	await _assert_routes("direct", "relayed")
	assert_eq(_host.get_join_code(), code)
	await invite(_host, _friends[0])


func _assert_routes(...routes: Array):
	await talk(_host, _friends)
	for index in routes.size():
		await assert_route(_host, _friends[index], routes[index])
		assert_eq(await _friends[index].ask(&"story"), ["joined"])
