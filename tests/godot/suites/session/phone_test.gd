extends "room_case.gd"
## What happens to a game on a phone: it is suspended, or it changes its network.

const NEEDS := "ip"
const BROADCASTS := true
## In the suite's own network namespace.
const HOST := "10.9.0.1"
const WIFI := "10.9.0.2"
const CELLULAR := "10.9.0.3"

var _host: TandemSession
var _phone: GodotProcess
var _id: int
var _pawn: Node3D
var _heard: Array


func before_each():
	override("tandem/timeout_seconds", 3.0)
	_ip("address replace %s dev lo" % HOST)
	_connect_from(WIFI)
	_host = open({rejoin_seconds = 120, bind_address = HOST})
	_heard = record(api(_host).peer_packet)
	_phone = launch("res://suites/session/phone.gd", "%s:%d" % [HOST, port])
	_id = await _phone.receive("joined")
	_pawn = api(_host).world.spawn(preload("pawn.tscn"), _id)
	await _phone.receive("sees the pawn")


func test_a_suspended_game_comes_back():
	_phone.program.send_signal("STOP")
	await _miss_something()
	_phone.program.send_signal("CONT")
	await _assert_back()


func test_a_game_comes_back_from_another_network():
	assert_has(_host.get_player(_id).address, WIFI)
	_ip("address del %s/32 dev lo" % WIFI)
	_ip("route replace unreachable %s table local" % HOST)
	await _miss_something()
	_connect_from(CELLULAR)
	await _assert_back()
	assert_has(_host.get_player(_id).address, CELLULAR)


func _miss_something():
	await until(func(): return not _host.get_player(_id).connected, 60.0)
	_pawn.position.x = 7.0
	api(_host).send_bytes(PackedByteArray([42]), _id)


func _assert_back():
	var report: Dictionary = await _phone.receive("back", 120.0)
	assert_eq(report, {id = _id, heard = [[1, PackedByteArray([42])]], left = []})
	await until(func(): return _heard)
	assert_eq([_heard, _host.get_player(_id).connected], [[[_id, PackedByteArray([43])]], true])


func _connect_from(source: String):
	_ip("address replace %s dev lo" % source)
	_ip("route replace local %s dev lo src %s table local" % [HOST, source])


func _ip(command: String):
	assert_eq(OS.execute("ip", command.split(" ")), 0, command)
