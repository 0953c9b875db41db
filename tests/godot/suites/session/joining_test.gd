extends "room_case.gd"
## A join whose host goes, at each stage of it.

const TcpRelay := preload("tcp_relay.gd")
const WHY := "The host did not answer the request to join."


## Passes a number of the server's datagrams to one client, and then no more.
class Fuse:
	extends Node

	var port := 0

	var _limit := 0
	var _outer := PacketPeerUDP.new()
	var _inner := PacketPeerUDP.new()

	func _init(server_port: int, limit: int):
		_outer.bind(0, "127.0.0.1")
		_inner.connect_to_host("127.0.0.1", server_port)
		port = _outer.get_local_port()
		_limit = limit

	func _process(_delta):
		while _outer.get_available_packet_count():
			_inner.put_packet(_outer.get_packet())
			_outer.set_dest_address(_outer.get_packet_ip(), _outer.get_packet_port())
		while _inner.get_available_packet_count() and _limit > 0:
			_outer.put_packet(_inner.get_packet())
			_limit -= 1


func before_each():
	override("tandem/connect_timeout_seconds", 3.0)
	# So that no other time-out can end a connection while the test waits.
	override("tandem/timeout_seconds", 600.0)


func test_a_host_that_falls_silent_at_any_stage_is_given_up():
	open({password = "sesame"})
	var guests := []
	for limit in range(1, 9):
		var fuse := Fuse.new(port, limit)
		add_child(fuse)
		guests.append(make())
		guests[-1].join("%s:%d" % [LOOPBACK, fuse.port], "sesame")
	var failures := record(api(guests[0]).connection_failed)
	await until(func(): return guests.all(func(guest): return story(guest)), 30.0)
	for guest in guests.slice(0, 4):
		await assert_rejected(guest, TandemSession.REJECT_UNREACHABLE, WHY)
	assert_eq(failures.size(), 1, "Godot's own signal comes too")


func test_a_host_that_goes_between_its_verdict_and_its_welcome():
	var host := open({websocket_port = free_port()})
	var guests := [make(), make()]
	for session in [host] + guests:
		api(session).auth_timeout = 0.0
		api(session).auth_callback = func(_peer, _data): pass
	guests[0].join(address())
	var cable := TcpRelay.new(host.websocket_port)
	add_child(cable)
	guests[1].join("ws://%s:%d" % [LOOPBACK, cable.port])
	for guest in guests:
		await until(func(): return api(guest).get_authenticating_peers())
	host.set_simulation(0, 0, 100)
	# Simulated loss would leave a WebSocket its signs of life.
	cable.is_reading = false
	for guest in guests:
		await until(guest.is_local, 30.0)
		await assert_rejected(guest, TandemSession.REJECT_UNREACHABLE, WHY)


func test_a_join_may_take_longer_than_the_timeout_while_the_host_answers():
	open({password = "sesame"})
	var guest := make()
	guest.set_simulation(1000, 0, 0)
	guest.join(address(), "sesame")
	await until(func(): return story(guest), 40.0)
	assert_eq(story(guest), ["joined"])
