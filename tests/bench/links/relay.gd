extends Node
## A link between one client and a server on loopback: delay, a bottleneck, and bursts of loss.

const LOOPBACK := "127.0.0.1"
const BUFFER_BYTES := 8 << 20

var is_dark := false
## What has passed the bottleneck towards the client.
var bytes_down := 0
## The same towards the server.
var bytes_up := 0
## How many datagrams have passed, in both directions together.
var datagrams := 0

var _link: Dictionary
var _front := PacketPeerUDP.new()
var _back := PacketPeerUDP.new()
var _random := RandomNumberGenerator.new()
var _up := Direction.new()
var _down := Direction.new()


class Direction:
	var busy_until := 0.0
	var is_losing := false
	var times: Array[float] = []
	var datagrams: Array[PackedByteArray] = []


## Returns the port for the client.
func open(link: Dictionary, server_port: int) -> int:
	_link = link
	_random.seed = 1
	_front.bind(0, LOOPBACK, BUFFER_BYTES)
	_back.bind(0, LOOPBACK, BUFFER_BYTES)
	_back.set_dest_address(LOOPBACK, server_port)
	return _front.get_local_port()


func _process(_delta: float) -> void:
	var now := Time.get_ticks_usec() / 1e6
	while _front.get_available_packet_count() > 0:
		_enter(_up, _front.get_packet(), now)
		_front.set_dest_address(LOOPBACK, _front.get_packet_port())
	while _back.get_available_packet_count() > 0:
		_enter(_down, _back.get_packet(), now)
	bytes_up += _deliver(_up, _back, now)
	bytes_down += _deliver(_down, _front, now)


func _enter(direction: Direction, datagram: PackedByteArray, now: float) -> void:
	if _random.randf() * _link.loss_burst * (1.0 - _link.loss) < 1.0:
		direction.is_losing = _random.randf() < _link.loss
	var queued: float = (direction.busy_until - now) * _link.rate
	if is_dark or direction.is_losing or queued > _link.queue:
		return
	var passage: float = datagram.size() / _link.rate if _link.rate else 0.0
	direction.busy_until = maxf(direction.busy_until, now) + passage
	direction.times.append(direction.busy_until + _link.rtt_ms / 2000.0)
	direction.datagrams.append(datagram)


func _deliver(direction: Direction, socket: PacketPeerUDP, now: float) -> int:
	var bytes := 0
	while direction.times and direction.times[0] <= now:
		direction.times.pop_front()
		var datagram: PackedByteArray = direction.datagrams.pop_front()
		socket.put_packet(datagram)
		bytes += datagram.size()
		datagrams += 1
	return bytes
