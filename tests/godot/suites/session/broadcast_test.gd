extends "room_case.gd"
## Real broadcast and multicast, to network namespaces that hang off the suite's own by virtual
## cables. Each has a room that is `lan_only`.

const BROADCASTS := true
const NEEDS := "ip"

static var _cables := 0


func test_a_search_finds_a_room_on_each_interface():
	var neighbours := [
		await _add_neighbour("Net 1", ["10.77.1.%d/24"]),
		await _add_neighbour("Net 2", ["10.77.2.%d/24"]),
	]
	var confined := make()
	confined.begin_search()
	var searcher := _begin_search()
	open({room_name = "Here", bind_address = "*", broadcast_enabled = true})
	await until(func(): return _list(searcher, "address").slice(1) == ["10.77.1.2", "10.77.2.2"])
	await until(confined.get_rooms)
	assert_eq(_list(searcher, "name"), ["Here", "Net 1", "Net 2"])

	searcher.join_room(searcher.get_rooms()[2])
	await until(searcher.is_client)
	neighbours[0].finish()
	await until(func(): return _list(searcher, "name") == ["Here", "Net 2"])
	assert_eq(_list(confined, "name"), ["Here"])


func test_a_room_on_a_network_without_ipv4_is_found_and_joined():
	await _add_neighbour("Six", [])
	var searcher := _begin_search()
	await until(func(): return _list(searcher, "name") == ["Six"])
	var room: Dictionary = searcher.get_rooms()[0]
	assert_eq(room.address, "fe80::2%%%d" % _index_of_last_cable())
	searcher.join_room(room)
	await until(searcher.is_client)

	for link_local in ["[fe80::2%%near%d]" % _cables, "[%s]" % room.address]:
		await enter({}, "", link_local + ":7777")
		await enter({}, "", "ws://%s:%d" % [link_local, room.websocket_port])


func test_lan_only_refuses_an_address_outside_the_local_network():
	await _add_neighbour("Mixed", ["198.51.100.%d/24", "2001:db8::%d/64 nodad", "10.77.3.%d/24"])
	for where in ["198.51.100.2", "2001:db8::2", "ws://198.51.100.2:7778"]:
		await assert_rejected(
			await knock({}, "", where), TandemSession.REJECT_REFUSED, "its local network"
		)
	await enter({}, "", "10.77.3.2")


func _begin_search() -> TandemSession:
	override("tandem/search/loopback_only", false)
	var searcher := make()
	searcher.begin_search()
	return searcher


func _list(searcher: TandemSession, key: String) -> Array:
	return searcher.get_rooms().map(func(room): return room[key])


## Both ends also get a link-local address. Each address has 1 for its %d here, and 2 there.
func _add_neighbour(room_name: String, addresses: Array) -> GodotProcess:
	var script := "res://suites/session/neighbour_process.gd"
	var neighbour := launch(script, room_name, true, {}, ["unshare", "--net"])
	await neighbour.receive("hosting")
	_cables += 1
	var near := "near%d" % _cables
	var pid := neighbour.program.pid
	var commands := ["ip link add %s type veth peer name far netns %d" % [near, pid]]
	for end in [["", near, 1], ["nsenter --target %d --net " % pid, "far", 2]]:
		commands.append("%sip link set %s addrgenmode none" % end.slice(0, 2))
		for each: String in addresses + ["fe80::%d/64 nodad"]:
			commands.append("%sip address add %s dev %s" % [end[0], each % end[2], end[1]])
		commands.append("%sip link set %s up" % end.slice(0, 2))
	for command in commands:
		assert_eq(OS.execute("sh", ["-c", command]), 0, command)
	return neighbour


func _index_of_last_cable() -> int:
	var output := []
	OS.execute("ip", ["-oneline", "link", "show", "near%d" % _cables], output)
	return int(output[0].get_slice(":", 0))
