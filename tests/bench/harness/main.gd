extends Node
## One benchmark process: the server, or a group of clients.
##
## Arguments: <run directory> <process name>. The driver steps all processes through the phases that
## its configuration lists, by creating <phase>.go in the run directory; each one answers with
## <process name>.<phase>.json. Under --fixed-fps the server has exactly one physics tick and one
## network poll per frame, and `_pace` ties frames to the clock.

var _directory: String
var _process_name: String
var _config: Dictionary
var _is_server: bool
var _peers: Array[BenchPeer] = []
var _stopwatch: BenchStopwatch
var _workload: BenchWorkload
var _probe: BenchProbe
var _film: BenchFilm
var _phase: int = 0
var _working := false
var _has_dialled := false
var _ticks: int = 0
var _frame_usec: int
var _next_frame_usec: int = 0


func _ready() -> void:
	var args := OS.get_cmdline_user_args()
	_directory = args[0]
	_process_name = args[1]
	_is_server = _process_name == "server"
	_config = _read("config.json")
	_frame_usec = roundi(1e6 / (_config.rate if _is_server else _config.client_fps))
	Engine.physics_ticks_per_second = _config.rate
	process_priority = 1 << 30
	process_physics_priority = 1 << 30
	_stopwatch = BenchStopwatch.install(get_tree())
	for i: int in 1 if _is_server else _config.clients:
		_add_peer()
	if _is_server:
		_check(_peers[0].host(_config.server_port, _config.clients))


func _physics_process(_delta: float) -> void:
	_ticks += 1
	if _workload and _working and _config.motion != "rest":
		_stopwatch.stop()
		_workload.step()
		if _film:
			_film.shoot()
		_stopwatch.start()
	if _workload:
		_peers[0].adapter.tick()
	elif _is_server and _working and _config.scenario == "rpc":
		_peers[0].messenger.send_rpcs(_config.calls)
	elif _is_server and _working:
		_peers[0].messenger.send_packets(_config.calls)
	# After all that the networking has deferred to the end of this step.
	_stopwatch.stop.call_deferred()


func _process(_delta: float) -> void:
	_stopwatch.stop()
	if _probe and _working:
		_probe.sample()
		if _film:
			_film.shoot()
	_pace()
	if Time.get_ticks_msec() > _config.lifetime * 1000.0:
		get_tree().quit(1)
	if _phase == _config.phases.size():
		return
	var phase: String = _config.phases[_phase]
	if not FileAccess.file_exists(_directory.path_join(phase + ".go")):
		return
	var answer: Variant = call("_phase_" + phase)
	if answer != null:
		_write("%s.%s.json" % [_process_name, phase], answer)
		_phase += 1


## Null until every connection is up.
func _phase_connect() -> Variant:
	if _is_server:
		return {} if _peers[0].multiplayer.get_peers().size() == int(_config.clients) else null
	if not _has_dialled:
		_has_dialled = true
		for i in _peers.size():
			_check(_peers[i].join(_config.relay_port, _config.client_ports[i]))
	if not _peers.all(func(peer: BenchPeer) -> bool: return peer.is_online()):
		return null
	return {ids = _peers.map(func(peer: BenchPeer) -> int: return peer.multiplayer.get_unique_id())}


func _phase_spawn() -> Dictionary:
	_working = true
	if not _is_server or _config.scenario in ["rpc", "bytes"]:
		return {}
	var adapter := _peers[0].adapter
	_stopwatch.start()
	match _config.motion:
		"tumble":
			_workload = BenchTumble.new(adapter, _config.entities, _config.seed)
		"drift":
			_workload = BenchDrift.new(adapter, _config.entities, _config.seed)
		_:
			_workload = BenchSwarm.new(
				adapter, _config.entities, _config.moving, _config.seed, _config.side
			)
	_stopwatch.stop()
	if adapter.radius > 0.0:
		var ids: Array = _read("spawn.go").ids
		for i in ids.size():
			adapter.focus[int(ids[i])] = _workload.entities[i % _workload.entities.size()]
	adapter.start()
	return {}


## Null until this process's peers have every entity.
func _phase_arrive() -> Variant:
	for peer in _peers:
		if peer.world.get_child_count() < _config.entities:
			return null
	return {}


func _phase_measure() -> Dictionary:
	if not _is_server and _config.scenario == "swarm":
		var movers := BenchSwarm.pick_movers(_config.entities, _config.moving, _config.seed)
		_probe = BenchProbe.new(_peers[0].world, movers)
	if _config.options.has("marker"):
		_film = BenchFilm.new(_peers[0].adapter)
	return _counters()


func _phase_stop() -> Dictionary:
	_working = false
	return _counters()


func _phase_dump() -> Dictionary:
	var peers := _peers.map(func(peer: BenchPeer) -> Dictionary: return peer.dump())
	peers[0].film = _film.dump() if _film else []
	return {peers = peers}


func _counters() -> Dictionary:
	var received := 0
	for peer in _peers:
		received += peer.messenger.received
	return {
		cpu = (_stopwatch.nsec + BenchStopwatch.workers_nsec()) / 1e9,
		main_cpu = _stopwatch.nsec / 1e9,
		main_wall = _stopwatch.wall_usec / 1e6,
		wall = Time.get_ticks_usec() / 1e6,
		ticks = _ticks,
		sent = _peers[0].messenger.sent,
		received = received,
		moves = _probe.moves if _probe else 0,
		entity_seconds = _probe.entity_seconds if _probe else 0.0,
	}


## Sleeps out the frame. A process that falls behind makes up at most one frame.
func _pace() -> void:
	var now := Time.get_ticks_usec()
	_next_frame_usec = maxi(_next_frame_usec + _frame_usec, now - _frame_usec)
	if _next_frame_usec > now:
		OS.delay_usec(_next_frame_usec - now)


func _add_peer() -> void:
	var peer := BenchPeer.new()
	peer.name = "Peer%d" % _peers.size()
	add_child(peer)
	peer.build(_config)
	_peers.append(peer)


func _check(error: Error) -> void:
	if error != OK:
		push_error("Cannot open an ENet socket: " + error_string(error))
		get_tree().quit(1)


func _read(file_name: String) -> Dictionary:
	return JSON.parse_string(FileAccess.get_file_as_string(_directory.path_join(file_name)))


func _write(file_name: String, value: Dictionary) -> void:
	var path := _directory.path_join(file_name)
	var file := FileAccess.open(path + ".tmp", FileAccess.WRITE)
	file.store_string(JSON.stringify(value, "", false, true))
	file.close()
	DirAccess.rename_absolute(path + ".tmp", path)
