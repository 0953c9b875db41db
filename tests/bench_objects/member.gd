extends Node
## A server, an AI or both, as the JSON after "--" orders. Prints a line of JSON when it is ready.

var _schema: TandemSchema = preload("bench.dc")
var _ai := TandemAIRepository.new()
## Each of these sends its position once a second.
var _walkers: Array[TandemObject] = []
var _sent := 0
var _start := 0.0


func _ready() -> void:
	var order: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[0])
	var answer := {}
	add_child(_ai)
	Engine.max_fps = order.get("fps", 0)
	if order.has("parse"):
		answer = _time_parsing(order.parse)
	if order.has("server"):
		var server := TandemServerRepository.new()
		server.schema = _schema
		server.bus_url = order.bus
		server.bind_address = "127.0.0.1"
		server.require_authentication = false
		add_child(server)
		server.listen(0)
		answer.port = server.get_port()
	if order.has("zones"):
		await _populate(order)
	print(JSON.stringify(answer))


func _process(_delta: float) -> void:
	var due := int((_ai.get_network_time() - _start) * _walkers.size())
	# What a starved process is more than a second late with is skipped, and shows as undelivered.
	_sent = maxi(_sent, due - _walkers.size())
	while _sent < due:
		var now := int(_ai.get_network_time() * 1e6)
		_walkers[_sent % _walkers.size()].send_update(
			"setPos", [now, randf() * 99, randf() * 99, 0]
		)
		_sent += 1


func _populate(order: Dictionary) -> void:
	_ai.schema = _schema
	_ai.bus_url = order.bus
	_ai.register_view("UsherUD", preload("usher.gd"))
	_ai.start()
	await _ai.started
	if order.has("server"):
		_ai.create_global_object("Usher", 1)
	for zone: int in order.zones:
		for i: int in int(order.each):
			_walkers.append(_ai.create_object("Walker", 1, zone))
	seed(1)
	_walkers.shuffle()
	_start = _ai.get_network_time()


func _time_parsing(files: Array) -> Dictionary:
	var times: Array[float] = []
	var schema_hash := 0
	for i: int in 11:
		var before := _cpu_msec()
		var schema := TandemSchema.new()
		for file: String in files:
			schema.parse_file(file)
		schema_hash = schema.get_hash()
		times.append(_cpu_msec() - before)
	return {"times": times, "hash": schema_hash}


func _cpu_msec() -> float:
	# Sleeping makes the kernel bring the count up to date.
	OS.delay_usec(1)
	var line := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ).get_line()
	return line.get_slice(" ", 0).to_int() / 1e6
