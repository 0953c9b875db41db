extends "nat_case.gd"
## Which route a join code finds through Linux's NAT. `ci/bench joins` says how quickly.


func test_routers_that_keep_their_ports_connect_directly_and_need_the_relay_no_more():
	build(KEEPS_PORTS)
	var friend := add_friend(network.add_router(KEEPS_PORTS))
	var host := await host_with_code()
	await invite(host, friend)
	await assert_route(host, friend, "direct")
	relay.kill()
	await assert_route(host, friend, "direct")


func test_a_friend_whose_router_chooses_random_ports_is_relayed():
	build(KEEPS_PORTS)
	var router := network.add_router(RANDOM_PORTS)
	var friends := [add_friend(router), add_friend(network.add_router(RANDOM_PORTS))]
	var host := await host_with_code()
	for friend in friends:
		await invite(host, friend)
		await assert_route(host, friend, "relayed")

	assert_eq(host.get_player(friends[0].id).address, router.address)
	host.ban(friends[0].id)
	await friends[0].ask(&"set", "player_key", "another")
	assert_eq(await _verdict(friends[0], host.get_join_code()), "rejected Banned")
	await invite(host, friends[1])


func test_a_host_whose_router_chooses_random_ports_relays_all_but_its_own_house():
	build(RANDOM_PORTS)
	var routes := {
		add_friend(network.add_router(KEEPS_PORTS)): "relayed",
		add_friend(network.add_router(RANDOM_PORTS)): "relayed",
		add_friend(home): "direct",
	}
	var host := await host_with_code()
	for friend in routes:
		await invite(host, friend)
		await assert_route(host, friend, routes[friend])


func test_players_behind_one_router_connect_directly_although_it_has_no_hairpin():
	build(KEEPS_PORTS)
	var sibling := add_friend(home)
	var host := await host_with_code()
	assert_eq(await _verdict(sibling, home.address, 1.0), "rejected NoAnswer")
	await invite(host, sibling)
	await assert_route(host, sibling, "direct")


func test_ipv6_is_direct_through_two_firewalls_where_ipv4_would_be_relayed():
	build(RANDOM_PORTS, true)
	var friend := add_friend(network.add_router(RANDOM_PORTS))
	var host := await host_with_code()
	await invite(host, friend)
	await assert_route(host, friend, "direct")


func test_an_open_port_spares_a_friend_with_random_ports_the_relay():
	build(KEEPS_PORTS)
	home.start_upnp()
	var friend := add_friend(network.add_router(RANDOM_PORTS))
	var host := await host_with_code({open_port = true})
	await until(host.get_public_address)
	await invite(host, friend)
	await assert_route(host, friend, "direct")


func test_a_wrong_or_stale_code_is_rejected_with_its_cause():
	build(KEEPS_PORTS)
	var friend := add_friend(network.add_router(RANDOM_PORTS))
	var host := await host_with_code()
	var code := host.get_join_code()
	for place in [0, 9]:
		var wrong := code
		wrong[place] = "B" if code[place] != "B" else "C"
		assert_eq(await _verdict(friend, wrong), "rejected UnknownCode", wrong)
	await invite(host, friend)
	host.leave()
	await friend.ask(&"wait_until_offline")
	assert_eq(await _verdict(friend, code), "rejected UnknownCode")


func test_without_the_relay_a_code_is_rejected_and_the_local_network_still_works():
	settings["tandem/connect_timeout_seconds"] = 1.0
	settings["tandem/search/loopback_only"] = false
	build(KEEPS_PORTS)
	relay.kill()
	var sibling := add_friend(home)
	var host := make({bind_address = "*", broadcast_enabled = true})
	assert_eq(host.host(), OK)
	assert_eq(await _verdict(sibling, "K7QM2XW9RD", 1.0), "rejected RelayUnreachable")
	await until(host.get_relay_error)
	assert_eq(host.get_join_code(), "")
	var room: Dictionary = await sibling.ask(&"find_room")
	assert_eq([room.address, room.internet], [network.here.address, false])
	assert_eq(await _verdict(sibling, room.address), "joined")


func _verdict(friend: Friend, where: String, patience := 30.0) -> String:
	return (await friend.ask(&"knock", where, patience)).verdict
