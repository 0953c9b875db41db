extends Node
## One benchmark process: the server, or a group of clients.
##
## Arguments: <run directory> <process name> [<first client> <client count>]. The driver steps
## all processes through PHASES by creating <phase>.go in the run directory; each one answers
## with <process name>.<phase>.json. Under --fixed-fps the server has exactly one
## physics tick and one network poll per frame, and `_pace` ties frames to the clock.

const PHASES: Array[String] = ["connect", "spawn", "measure", "stop", "dump"]

var _directory: String
var _process_name: String
var _config: Dictionary
var _is_server: bool
var _first_client: int
var _peers: Array[BenchPeer] = []
var _workload: BenchWorkload
var _probe: BenchProbe
var _phase: int = 0
var _working := false
var _ticks: int = 0
var _script_usec: int = 0
var _frame_usec: int
var _next_frame_usec: int = 0


func _ready() -> void:
	var args := OS.get_cmdline_user_args()
	_directory = args[0]
	_process_name = args[1]
	_is_server = args.size() == 2
	_config = _read("config.json")
	_frame_usec = roundi(1e6 / (_config.server_fps if _is_server else _config.client_fps))
	Engine.physics_ticks_per_second = _config.rate
	process_priority = 1 << 30
	if _is_server:
		_check(_add_peer().host(_config.server_port, _config.clients))
		return
	_first_client = args[2].to_int()
	for i in args[3].to_int():
		_check(_add_peer().join(_config.relay_port, _config.client_ports[_first_client + i]))


func _physics_process(_delta: float) -> void:
	_ticks += 1
	if _probe:
		_probe.sample()
	if not _is_server:
		return
	var server := _peers[0]
	if _workload:
		if _working and _config.motion != "rest":
			var start := Time.get_ticks_usec()
			_workload.step()
			_script_usec += Time.get_ticks_usec() - start
		server.adapter.tick()
	elif _working and _config.scenario == "rpc":
		server.messenger.send_rpcs(_config.calls)
	elif _working:
		server.messenger.send_packets(_config.calls)


func _process(_delta: float) -> void:
	_pace()
	if Time.get_ticks_msec() > _config.lifetime * 1000.0:
		get_tree().quit(1)
	if _phase == PHASES.size():
		return
	var phase := PHASES[_phase]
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
	if not _peers.all(func(peer: BenchPeer) -> bool: return peer.is_online()):
		return null
	return {ids = _peers.map(func(peer: BenchPeer) -> int: return peer.multiplayer.get_unique_id())}


func _phase_spawn() -> Dictionary:
	_working = true
	if _is_server and _config.scenario == "swarm":
		var adapter := _peers[0].adapter
		if _config.motion == "tumble":
			_workload = BenchTumble.new(adapter, _config.entities, _config.seed)
		else:
			_workload = BenchSwarm.new(
				adapter, _config.entities, _config.moving, _config.seed, _config.side
			)
		var ids: Array = _read("spawn.go").ids
		for i in ids.size():
			adapter.focus[int(ids[i])] = _workload.entities[i % _workload.entities.size()]
		adapter.start()
	return {}


func _phase_measure() -> Dictionary:
	if not _is_server and _first_client == 0 and _config.scenario == "swarm":
		var movers := BenchSwarm.pick_movers(_config.entities, _config.moving, _config.seed)
		_probe = BenchProbe.new(_peers[0].world, movers, 0, _config.radius)
	return _counters()


func _phase_stop() -> Dictionary:
	var counters := _counters()
	_working = false
	_probe = null
	return counters


func _phase_dump() -> Dictionary:
	return {peers = _peers.map(func(peer: BenchPeer) -> Dictionary: return peer.dump())}


func _counters() -> Dictionary:
	var cpu_nsec := 0
	for task in DirAccess.get_directories_at("/proc/self/task"):
		var file := FileAccess.open("/proc/self/task/%s/schedstat" % task, FileAccess.READ)
		if file:
			cpu_nsec += file.get_line().get_slice(" ", 0).to_int()
	var received := 0
	for peer in _peers:
		received += peer.messenger.received
	return {
		cpu = cpu_nsec / 1e9,
		wall = Time.get_ticks_usec() / 1e6,
		ticks = _ticks,
		script = _script_usec / 1e6,
		sent = _peers[0].messenger.sent,
		received = received,
		updates = _probe.updates if _probe else 0,
		entity_seconds = _probe.entity_seconds if _probe else 0.0,
	}


## Sleeps out the frame. A process that falls behind makes up at most one frame.
func _pace() -> void:
	var now := Time.get_ticks_usec()
	_next_frame_usec = maxi(_next_frame_usec + _frame_usec, now - _frame_usec)
	if _next_frame_usec > now:
		OS.delay_usec(_next_frame_usec - now)


func _add_peer() -> BenchPeer:
	var peer := BenchPeer.new()
	peer.name = "Peer%d" % _peers.size()
	add_child(peer)
	peer.build(_config)
	_peers.append(peer)
	return peer


func _check(error: Error) -> void:
	if error != OK:
		push_error("Cannot open an ENet socket: " + error_string(error))
		get_tree().quit(1)


func _read(file_name: String) -> Dictionary:
	return JSON.parse_string(FileAccess.get_file_as_string(_directory.path_join(file_name)))


func _write(file_name: String, value: Dictionary) -> void:
	var path := _directory.path_join(file_name)
	var file := FileAccess.open(path + ".tmp", FileAccess.WRITE)
	file.store_string(JSON.stringify(value, "", false))
	file.close()
	DirAccess.rename_absolute(path + ".tmp", path)
