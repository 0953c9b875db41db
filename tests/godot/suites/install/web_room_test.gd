extends NetworkTestCase
## The sample of docs/install.md. `ci/test package` also runs it in an export without the library.

const WebRoom := preload("web_room.gd")


func add_room() -> Node:
	var room := WebRoom.new()
	room.name = "WebRoom"
	add_branch().add_child(room)
	return room


func test_a_stock_client_and_the_host_hear_each_other():
	var host := add_room()
	host.multiplayer.session.default_port = free_port()
	host.multiplayer.session.bind_address = LOOPBACK
	host.multiplayer.session.broadcast_enabled = false
	api_class = "SceneMultiplayer"
	var visitor := add_room()
	var at_host := record(host.heard)
	var at_visitor := record(visitor.heard)
	var web_port := free_port()
	host.host(web_port)
	visitor.join_as_stock_client("ws://%s:%d" % [LOOPBACK, web_port])
	await until(func(): return host.multiplayer.get_peers() and visitor.multiplayer.get_peers())
	visitor.say.rpc("hello")
	host.say.rpc("welcome")
	await until(func(): return at_host and at_visitor)
	assert_true(visitor.multiplayer is SceneMultiplayer)
	assert_eq(at_host, [[visitor.multiplayer.get_unique_id(), "hello"]])
	assert_eq(at_visitor, [[1, "welcome"]])
