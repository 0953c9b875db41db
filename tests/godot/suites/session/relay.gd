extends Node
## Passes one client's datagrams to a server and back, records them, and tampers with copies.

var port := 0
var recording := PackedByteArray()

var _outer := PacketPeerUDP.new()
var _inner := PacketPeerUDP.new()
var _sent := []


func _init(server_port: int):
	_outer.bind(0, "127.0.0.1")
	_inner.connect_to_host("127.0.0.1", server_port)
	port = _outer.get_local_port()


func _process(_delta):
	while _outer.get_available_packet_count():
		var datagram := _outer.get_packet()
		_outer.set_dest_address(_outer.get_packet_ip(), _outer.get_packet_port())
		_forward(datagram, _inner)
	while _inner.get_available_packet_count():
		_forward(_inner.get_packet(), _outer)


func replay_everything():
	for entry in _sent:
		entry[1].put_packet(entry[0])


func _forward(datagram: PackedByteArray, to: PacketPeerUDP):
	recording.append_array(datagram)
	_sent.append([datagram, to])
	var altered := datagram.duplicate()
	altered[_sent.size() * 7 % altered.size()] ^= 1
	for copy in [altered, datagram, datagram]:
		to.put_packet(copy)
