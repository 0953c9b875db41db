extends Node
## Passes one TCP connection at a time on to a server. It can stop reading, or cut the line.

var port := 0
var is_reading := true

var _listener := TCPServer.new()
var _client: StreamPeerTCP
var _server: StreamPeerTCP
var _server_port := 0
var _unsent := PackedByteArray()


func _init(server_port: int):
	_listener.listen(0, "127.0.0.1")
	_server_port = server_port
	port = _listener.get_local_port()


func _process(_delta):
	if _client == null:
		_client = _listener.take_connection()
		if _client:
			_server = StreamPeerTCP.new()
			_server.connect_to_host("127.0.0.1", _server_port)
		return
	if _is_open(_server):
		_server.put_data(_take(_client))
	if is_reading:
		_unsent.append_array(_take(_server))
	if _unsent and _is_open(_client):
		_unsent = _unsent.slice(_client.put_partial_data(_unsent)[1])


func cut():
	_client = null
	_server = null
	_unsent.clear()


func _is_open(stream: StreamPeerTCP) -> bool:
	stream.poll()
	return stream.get_status() == StreamPeerTCP.STATUS_CONNECTED


func _take(stream: StreamPeerTCP) -> PackedByteArray:
	var count := stream.get_available_bytes() if _is_open(stream) else 0
	return stream.get_data(count)[1] if count > 0 else PackedByteArray()
