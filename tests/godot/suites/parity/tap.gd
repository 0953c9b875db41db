extends MultiplayerPeerExtension
## Passes everything on to another peer, and keeps what was sent.

## Each has `to`, `mode`, `channel` and `bytes`.
var sent: Array[Dictionary] = []

var _inner: MultiplayerPeer
var _target := 0


func _init(inner: MultiplayerPeer):
	_inner = inner
	inner.peer_connected.connect(_forward.bind(&"peer_connected"))
	inner.peer_disconnected.connect(_forward.bind(&"peer_disconnected"))


## Returns target, mode, channel and size of each packet since the last call.
func take() -> Array:
	var packets := sent.map(func(p): return [p.to, p.mode, p.channel, p.bytes.size()])
	sent.clear()
	return packets


func _forward(id, what):
	emit_signal(what, id)


func _put_packet_script(bytes):
	sent.append({to = _target, mode = transfer_mode, channel = transfer_channel, bytes = bytes})
	return _inner.put_packet(bytes)


func _set_target_peer(id):
	_target = id
	_inner.set_target_peer(id)


func _get_packet_script():
	return _inner.get_packet()


func _get_available_packet_count():
	return _inner.get_available_packet_count()


func _get_max_packet_size():
	return 1 << 24


func _get_packet_channel():
	return _inner.get_packet_channel()


func _get_packet_mode():
	return _inner.get_packet_mode()


func _get_packet_peer():
	return _inner.get_packet_peer()


func _set_transfer_channel(channel):
	_inner.transfer_channel = channel


func _get_transfer_channel():
	return _inner.transfer_channel


func _set_transfer_mode(mode):
	_inner.transfer_mode = mode


func _get_transfer_mode():
	return _inner.transfer_mode


func _is_server():
	return _inner.get_unique_id() == 1


func _is_server_relay_supported():
	return _inner.is_server_relay_supported()


func _get_unique_id():
	return _inner.get_unique_id()


func _get_connection_status():
	return _inner.get_connection_status()


func _poll():
	_inner.poll()


func _close():
	_inner.close()


func _disconnect_peer(id, force):
	_inner.disconnect_peer(id, force)
