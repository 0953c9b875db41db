extends Node
## One trial of a link, with its server, its client and the relay between them in one process.
##
## The argument is the trial as JSON, and the figures are printed as JSON after "FIGURES ".

const Relay := preload("relay.gd")
const PATIENCE := 30.0
const TRANSFER_CHANNEL := 1
const MOVERS := 1000

var _config: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[0])
var _relay := Relay.new()
var _server: Node
var _client: Node
var _movers: Array[Node3D] = []
var _calls := 0
var _transferred := 0


func _ready() -> void:
	Engine.max_fps = 120
	_server = _add_branch("Server")
	_client = _add_branch("Client")
	_client.multiplayer.connect(&"peer_packet", _on_packet)
	add_child(_relay)
	_connect()
	await _until(func() -> bool: return _server.multiplayer.get_peers().size() == 1)
	await _wait(2.0)
	print("FIGURES ", JSON.stringify(await call("_trial_" + _config.trial)))
	get_tree().quit()


func _physics_process(_delta: float) -> void:
	for mover in _movers:
		mover.position += Vector3(randf() - 0.5, randf() - 0.5, randf() - 0.5) * 0.2
		mover.rotation += Vector3(randf(), randf(), 0.0) * 0.1


func _trial_transfer() -> Dictionary:
	var idle := await _time_calls(5)
	var start := _now()
	_send(_config.bytes, TRANSFER_CHANNEL)
	var ends: Array[float] = []
	var note_end := func(_from: int, _bytes: PackedByteArray) -> void:
		if _transferred > 0:
			ends.append(_now())
	_client.multiplayer.connect(&"peer_packet", note_end)
	var worst := idle
	while ends.is_empty() and _now() < start + PATIENCE:
		worst = maxf(worst, await _time_calls(1))
	var seconds := (ends[0] if ends else _now()) - start
	return {seconds = seconds, delay_ms = (worst - idle) * 1000.0}


func _trial_blackout() -> Dictionary:
	var sent := 0
	_relay.is_dark = true
	var end: float = _now() + _config.seconds
	while _now() < end:
		_send(1)
		sent += 1
		await get_tree().physics_frame
	_relay.is_dark = false
	await _until(func() -> bool: return _calls == sent)
	return {resume_ms = (_now() - end) * 1000.0}


func _trial_last_words() -> Dictionary:
	_send(_config.bytes)
	_server.multiplayer.multiplayer_peer.close()
	await _wait(3.0)
	return {arrived_percent = 100.0 * _transferred / _config.bytes}


func _trial_crowd() -> Dictionary:
	var idle := await _time_calls(5)
	for index in MOVERS:
		_add_mover(_client, index)
		_movers.append(_add_mover(_server, index))
	await _wait(8.0)
	var start := _now()
	var before := _relay.bytes_down
	var busy := await _time_calls(3)
	await _wait(2.0)
	var used: float = (_relay.bytes_down - before) / (_now() - start) / _config.link.rate
	return {delay_ms = (busy - idle) * 1000.0, used_percent = used * 100.0}


func _add_branch(title: String) -> Node:
	var branch := Node.new()
	branch.name = title
	add_child(branch)
	var api: MultiplayerAPI = TandemMultiplayer.new() if _config.tandem else SceneMultiplayer.new()
	get_tree().set_multiplayer(api, branch.get_path())
	return branch


func _add_mover(branch: Node, index: int) -> Node3D:
	var mover := Node3D.new()
	mover.name = "Mover%d" % index
	var replicator: Node = TandemReplica.new() if _config.tandem else MultiplayerSynchronizer.new()
	replicator.name = "Replicator"
	if replicator is MultiplayerSynchronizer:
		var properties := SceneReplicationConfig.new()
		properties.add_property(^":position")
		properties.add_property(^":rotation")
		replicator.set(&"replication_config", properties)
	mover.add_child(replicator)
	branch.add_child(mover)
	return mover


func _connect() -> void:
	var port: int = _config.port
	var front := _relay.open(_config.link, port)
	if _config.tandem:
		var session := TandemMultiplayer.of(_server).session
		session.bind_address = Relay.LOOPBACK
		session.broadcast_enabled = false
		session.host(port)
		TandemMultiplayer.of(_client).session.join("%s:%d" % [Relay.LOOPBACK, front])
		return
	var server := ENetMultiplayerPeer.new()
	server.set_bind_ip(Relay.LOOPBACK)
	server.create_server(port)
	_server.multiplayer.multiplayer_peer = server
	var client := ENetMultiplayerPeer.new()
	client.create_client(Relay.LOOPBACK, front)
	_client.multiplayer.multiplayer_peer = client


func _send(size: int, channel := 0) -> void:
	var bytes := Crypto.new().generate_random_bytes(size)
	var mode := MultiplayerPeer.TRANSFER_MODE_RELIABLE
	_server.multiplayer.call(&"send_bytes", bytes, 0, mode, channel)


func _on_packet(_from: int, bytes: PackedByteArray) -> void:
	if bytes.size() == 1:
		_calls += 1
	else:
		_transferred += bytes.size()


## The mean seconds that a small message takes to the client.
func _time_calls(count: int) -> float:
	var start := _now()
	for index in count:
		var before := _calls
		_send(1)
		await _until(func() -> bool: return _calls > before)
	return (_now() - start) / count


func _until(condition: Callable) -> void:
	var deadline := _now() + PATIENCE
	while not condition.call() and _now() < deadline:
		await get_tree().process_frame


func _wait(seconds: float) -> void:
	await get_tree().create_timer(seconds).timeout


func _now() -> float:
	return Time.get_ticks_usec() / 1e6
