class_name VirtualPeer
extends MultiplayerPeerExtension
## A connection inside one process, with seeded delay and loss, on a clock that counts frames.
## Under a fixed frame rate a test over it always runs the same way.

## For a client: its link, both ways. The delay is the round trip.
var latency_ms := 0.0
var jitter_ms := 0.0
var loss := 0.0
## While set, it neither sends nor receives, and what comes for it piles up.
var stalled := false
var bytes_received := 0
var bytes_sent := 0

var _id := 1
var _status := CONNECTION_CONNECTED
var _remotes := {}
var _arriving := []
var _inbox := []
var _joining := []
var _leaving := []
var _last_reliable := {}
var _random := RandomNumberGenerator.new()
var _target := 0
var _mode := TRANSFER_MODE_RELIABLE
var _channel := 0


static func now_ms() -> float:
	var delta := (Engine.get_main_loop() as SceneTree).root.get_process_delta_time()
	return Engine.get_process_frames() * 1000.0 / roundf(Engine.time_scale / delta)


func make_client(id: int) -> VirtualPeer:
	var client := VirtualPeer.new()
	client._id = id
	client._status = CONNECTION_CONNECTING
	client._random.seed = id
	client._remotes[1] = weakref(self)
	client._joining.append(1)
	_remotes[id] = weakref(client)
	_joining.append(id)
	return client


func _poll() -> void:
	if stalled:
		return
	while _joining:
		_status = CONNECTION_CONNECTED
		peer_connected.emit(_joining.pop_front())
	while _leaving and _inbox.is_empty():
		var id = _leaving.pop_front()
		_remotes.erase(id)
		peer_disconnected.emit(id)
		if id == 1:
			_status = CONNECTION_DISCONNECTED
	var now := now_ms()
	while _arriving and _arriving[0].due <= now:
		var packet = _arriving.pop_front()
		if _remotes.has(packet.from):
			bytes_received += packet.bytes.size()
			_inbox.append(packet)


func _put_packet_script(bytes: PackedByteArray) -> Error:
	for id in _remotes:
		var remote = _remotes[id].get_ref()
		if remote and (_target == id or (_target <= 0 and _target != -id)):
			_send(remote, remote if _id == 1 else self, bytes)
	return OK


func _send(remote: VirtualPeer, link: VirtualPeer, bytes: PackedByteArray) -> void:
	bytes_sent += bytes.size()
	var due := now_ms() + (link.latency_ms + link.jitter_ms * link._random.randf()) / 2.0
	if _mode == TRANSFER_MODE_RELIABLE:
		while link._random.randf() < minf(link.loss, 0.5):
			due += link.latency_ms + link.jitter_ms
		due = maxf(due, _last_reliable.get(remote._id, 0.0))
		_last_reliable[remote._id] = due
	elif stalled or link._random.randf() < link.loss:
		return
	var at := remote._arriving.size()
	while at > 0 and remote._arriving[at - 1].due > due:
		at -= 1
	remote._arriving.insert(
		at, {due = due, from = _id, bytes = bytes, mode = _mode, channel = _channel}
	)


func _close() -> void:
	for id in _remotes:
		_disconnect_peer(id, false)
	_status = CONNECTION_DISCONNECTED
	_inbox.clear()


func _disconnect_peer(id: int, _force: bool) -> void:
	var remote = _remotes[id].get_ref() if id in _remotes and id not in _leaving else null
	if remote:
		remote._leaving.append(_id)
		_leaving.append(id)


func _get_packet_script() -> PackedByteArray:
	return _inbox.pop_front().bytes


func _get_available_packet_count() -> int:
	return _inbox.size()


func _get_packet_peer() -> int:
	return _inbox[0].from


func _get_packet_mode() -> TransferMode:
	return _inbox[0].mode


func _get_packet_channel() -> int:
	return _inbox[0].channel


func _get_max_packet_size() -> int:
	return 1 << 24


func _get_connection_status() -> ConnectionStatus:
	return _status


func _get_unique_id() -> int:
	return _id


func _is_server() -> bool:
	return _id == 1


func _is_server_relay_supported() -> bool:
	return true


func _set_target_peer(id: int) -> void:
	_target = id


func _set_transfer_mode(mode: TransferMode) -> void:
	_mode = mode


func _get_transfer_mode() -> TransferMode:
	return _mode


func _set_transfer_channel(channel: int) -> void:
	_channel = channel


func _get_transfer_channel() -> int:
	return _channel
