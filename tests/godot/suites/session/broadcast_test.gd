extends "room_case.gd"
## Real broadcast, to two network namespaces that hang off the suite's own by virtual cables.

const BROADCASTS := true
const NEEDS := "ip"


func test_a_search_finds_a_room_on_each_interface():
	var neighbours := [await _add_neighbour(1), await _add_neighbour(2)]
	var confined := make()
	confined.begin_search()
	override("tandem/search/loopback_only", false)
	var searcher := make()
	searcher.begin_search()
	open({room_name = "Here", bind_address = "*", broadcast_enabled = true})
	await until(func(): return searcher.get_rooms().size() == 3 and confined.get_rooms())
	var rooms := searcher.get_rooms()
	assert_eq(rooms.map(func(room): return room.name), ["Here", "Net 1", "Net 2"])
	assert_eq([rooms[1].address, rooms[2].address], ["10.77.1.2", "10.77.2.2"])

	searcher.join_room(rooms[2])
	await until(searcher.is_client)
	neighbours[0].finish()
	await until(func(): return searcher.get_rooms().size() == 2)
	assert_eq(confined.get_rooms().map(func(room): return room.name), ["Here"])


func _add_neighbour(net: int) -> GodotProcess:
	var script := "res://suites/session/neighbour_process.gd"
	var neighbour := launch(script, "Net %d" % net, true, {}, ["unshare", "--net"])
	await neighbour.receive("hosting")
	var inside := "nsenter --target %d --net " % neighbour.pid
	for command in [
		"ip link add near{net} type veth peer name far netns %d" % neighbour.pid,
		"ip address add 10.77.{net}.1/24 dev near{net}",
		"ip link set near{net} up",
		inside + "ip address add 10.77.{net}.2/24 dev far",
		inside + "ip link set far up",
	]:
		assert_eq(OS.execute("sh", ["-c", command.format({net = net})]), 0, command)
	return neighbour
