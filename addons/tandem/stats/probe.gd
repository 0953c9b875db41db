extends RefCounted
## Answers the editor's tools from inside a game. The library starts it only under the debugger.
##
## Until the editor asks for figures it is connected to no frame, and does not touch the session.

const TrafficMeter := preload("traffic_meter.gd")

## An exported game has no such file, and is never asked for it.
const SEAT := "res://addons/tandem/editor/playtest/seat.gd"
const INTERVAL_MSEC := 500
## The debugger drops messages when it is sent too much.
const MOST_ROWS := 100

## The engine does not keep alive what takes its messages.
static var _running: RefCounted

var _tree: SceneTree
var _seat: RefCounted
var _branch := ""
var _filter := ""
## Whose traffic is being counted.
var _watched: TandemMultiplayer
var _meter: TrafficMeter
var _last_msec := 0


static func start() -> void:
	var tree := Engine.get_main_loop() as SceneTree
	if tree:
		_running = new(tree)


func _init(tree: SceneTree) -> void:
	_tree = tree
	EngineDebugger.register_message_capture(&"tandem", _on_message)
	tree.process_frame.connect(_greet, CONNECT_ONE_SHOT)
	tree.root.tree_exiting.connect(_stop)


func _greet() -> void:
	EngineDebugger.send_message("tandem:hello", [])


func _stop() -> void:
	EngineDebugger.unregister_message_capture(&"tandem")
	_running = null


## A message may come in the middle of a script that stands at a breakpoint, so it waits its turn.
func _on_message(message: String, arguments: Array) -> bool:
	var handlers: Dictionary[String, Callable] = {
		"watch": _watch, "rest": _rest, "simulate": _simulate, "seat": _take_seat, "join": _join
	}
	if message in handlers:
		handlers[message].bindv(arguments).call_deferred()
	return message in handlers


func _take_seat(number: int, options: Dictionary) -> void:
	_seat = (load(SEAT) as GDScript).new(_tree, number, options)


func _join(address: String, password: String) -> void:
	_seat.call(&"join", address, password)


func _simulate(latency_ms: float, jitter_ms: float, loss_percent: float) -> void:
	var api := _watched if _watched else _tree.get_multiplayer() as TandemMultiplayer
	if api:
		api.session.set_simulation(latency_ms, jitter_ms, loss_percent)


func _watch(branch: String, filter: String) -> void:
	_branch = branch
	_filter = filter
	if not _tree.process_frame.is_connected(_on_frame):
		_tree.process_frame.connect(_on_frame)


func _rest() -> void:
	if _tree.process_frame.is_connected(_on_frame):
		_tree.process_frame.disconnect(_on_frame)
	_count(null)


func _count(api: TandemMultiplayer) -> void:
	if api != _watched:
		if _watched:
			_watched.world.stop_counting_traffic()
		_watched = api
		_meter = TrafficMeter.new() if api else null


func _on_frame() -> void:
	var elapsed := Time.get_ticks_msec() - _last_msec
	if elapsed < INTERVAL_MSEC:
		return
	_last_msec += elapsed
	var apis := _find_apis()
	var branch := _branch if _branch in apis else _choose(apis)
	_count(apis.get(branch))
	if _watched:
		_meter.sample(_watched.world, elapsed / 1000.0)
		_send_sample(branch, apis.keys())


## By the path of its branch: the tree's own API, and each that replicates something.
func _find_apis() -> Dictionary[String, TandemMultiplayer]:
	var apis: Dictionary[String, TandemMultiplayer] = {}
	for node: Node in [_tree.root] + _tree.root.find_children("*", "TandemReplica", true, false):
		var api := node.multiplayer as TandemMultiplayer
		if api:
			apis[str(api.root_path)] = api
	return apis


## Until the user chooses: the first that is online, or else the first.
func _choose(apis: Dictionary[String, TandemMultiplayer]) -> String:
	for branch in apis:
		if not apis[branch].session.is_local():
			return branch
	return apis.keys()[0] if apis else ""


## The rows are those of [code]editor/debugger/rate_table.gd[/code], in bytes a second.
func _send_sample(branch: String, branches: PackedStringArray) -> void:
	var objects := []
	var total := 0.0
	for id in _meter.by_object_and_property:
		var path := str((instance_from_id(id) as Node).get_path()).trim_prefix(branch + "/")
		var parts := _rows(_meter.by_object_and_property[id])
		var rate: float = parts.reduce(
			func(sum: float, row: Array) -> float: return sum + row[1], 0.0
		)
		total += rate
		if _matches([path]) or parts.any(_matches):
			objects.append([path, rate, parts])
	objects.sort_custom(_is_larger)
	var sample := {
		"branch": branch,
		"branches": branches,
		"status": _describe(_watched.session),
		"stats": _watched.session.get_stats(),
		"corrections": _meter.corrections,
		"last_mismatch": _meter.last_mismatch,
		"total": total,
		"objects": objects.slice(0, MOST_ROWS),
		"properties": _rows(_meter.by_property).filter(_matches).slice(0, MOST_ROWS),
	}
	EngineDebugger.send_message("tandem:sample", [sample])


func _rows(rates: Dictionary) -> Array:
	var rows := rates.keys().map(func(key: String) -> Array: return [key, rates[key], []])
	rows.sort_custom(_is_larger)
	return rows


func _is_larger(a: Array, b: Array) -> bool:
	return a[1] > b[1]


func _matches(row: Array) -> bool:
	return _filter.is_empty() or (row[0] as String).containsn(_filter)


func _describe(session: TandemSession) -> String:
	match session.get_status():
		TandemSession.STATUS_SERVER:
			var count := session.get_client_count()
			return "Host, sending to %d client%s" % [count, "" if count == 1 else "s"]
		TandemSession.STATUS_CLIENT:
			return "Client, receiving as %s" % session.player_name
		TandemSession.STATUS_CONNECTING:
			return "Connecting"
	return "Offline"
