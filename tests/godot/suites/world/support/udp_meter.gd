extends Node
## Passes one client's datagrams to a server on loopback and back, and counts the server's.

var port := 0
## UDP payload.
var bytes_down := 0

var _outer := PacketPeerUDP.new()
var _inner := PacketPeerUDP.new()


func _init(server_port: int):
	_outer.bind(0, NetworkTestCase.LOOPBACK)
	_inner.bind(0, NetworkTestCase.LOOPBACK, 1 << 20)
	_inner.set_dest_address(NetworkTestCase.LOOPBACK, server_port)
	port = _outer.get_local_port()


func _process(_delta):
	while _outer.get_available_packet_count():
		_inner.put_packet(_outer.get_packet())
		_outer.set_dest_address(_outer.get_packet_ip(), _outer.get_packet_port())
	while _inner.get_available_packet_count():
		var datagram := _inner.get_packet()
		bytes_down += datagram.size()
		_outer.put_packet(datagram)
