extends "stage.gd"
## A server, an AI and a client that owns a thing and a mover, and a pair of plain connections.

const Probe := preload("res://suites/objects/probe.gd")
const SCHEMA := "res://suites/objects/test.dc"
const CLASSES := [
	"TandemAIRepository",
	"TandemClientRepository",
	"TandemConnections",
	"TandemDatagram",
	"TandemGridMath",
	"TandemGridObject",
	"TandemObject",
	"TandemPoseTrack",
	"TandemSchema",
	"TandemSchemaLoader",
	"TandemServerRepository",
	"TandemSmoothObject",
]

var server: TandemServerRepository
var ai: TandemAIRepository
var client: TandemClientRepository
var connections: TandemConnections

var _schema: TandemSchema = load(SCHEMA)
var _thing: TandemObject
var _ids := {}


func fingerprint() -> Array:
	var marks := super()
	if not marks:
		marks = [server.get_port(), ai.get_objects().size(), client.get_objects().size()]
	return marks


func sound_value(subject: Object, parameter: Dictionary) -> Variant:
	match parameter.name:
		"client", "id", "handle", "connection", "socket":
			return _ids.get(parameter.name, 1)
		"object":
			return _thing if is_instance_valid(_thing) else null
		"dclass", "name":
			return "Thing"
		"field":
			return "setColor"
		"args":
			return [1]
		"zones":
			return [5]
		"position":
			return Vector3.ONE
		"schema":
			return _schema
		"script_or_scene":
			return Probe
		"datagram":
			return TandemDatagram.from_bytes(PackedByteArray([1]))
		"source":
			return "dclass More { f(uint8); };"
		"path":
			return SCHEMA
		"address", "host", "bind_address":
			return test.LOOPBACK
		"bus_url", "database_path":
			return ""
		"port":
			return 0 if subject is TandemServerRepository else 9
	return super(subject, parameter)


func odd_objects(subject: Object, parameter: Dictionary) -> Array:
	var theirs := func():
		return client.get_object(_ids.get("id", 0)) if is_instance_valid(client) else null
	return (
		super(subject, parameter)
		+ [theirs, ClassDB.instantiate.bind("GDScript"), ClassDB.instantiate.bind("PackedScene")]
	)


func _state_idle():
	_ids = {}
	server = TandemServerRepository.new()
	ai = TandemAIRepository.new()
	client = TandemClientRepository.new()
	connections = TandemConnections.new()
	server.bind_address = test.LOOPBACK
	server.require_authentication = false
	var views := {Gate = Probe, Thing = Probe, Mover = TandemSmoothObject, Place = TandemGridObject}
	for dclass in views:
		ai.register_view(dclass + "AI", views[dclass])
		client.register_view(dclass, views[dclass])
	client.register_view("ThingOV", Probe)
	ai.register_view("GateUD", Probe)
	for node in [server, ai, client, connections]:
		node.set("schema", _schema)
		node.child_entered_tree.connect(note.bind(node.get_class()))
		note(node, "")
		test.add_child(_keep(node))


func _state_connecting():
	_state_idle()
	server.listen(0)
	ai.start()
	client.connect_to_server("%s:%d" % [test.LOOPBACK, server.get_port()])


func _state_running():
	var opened := []
	_state_connecting()
	for source in [ai.started, client.connected]:
		source.connect(opened.append.bind(true))
	await wait(func(): return opened.size() == 2)
	if is_disturbed:
		return
	var gate := ai.create_global_object("Gate", 100)
	if is_disturbed:
		return
	var seen := client.get_global_object("Gate", 100)
	await wait(func(): return seen.heard("motto"))
	if not is_disturbed:
		seen.send_update("signIn", ["someone"])
	await wait(func(): return gate.senders.any(func(sender): return sender != 0))
	if not is_disturbed:
		await _show_objects(gate.senders.max())


func _state_stopped():
	await _state_running()
	for view in client.get_children():
		client.remove_child(_keep(view))
	client.disconnect_from_server()
	server.close()


func _state_after_the_repositories_are_gone():
	await _state_running()
	for repository in [ai, client]:
		for view in repository.get_children():
			view.reparent(test)
		repository.free()


func _episode_objects_come_and_go():
	await _state_running()
	if not is_disturbed:
		var seen := client.get_object(_ids.id)
		_thing.set_location(1, 6)
		await wait(func(): return seen.zone == 6)
	if not is_disturbed:
		ai.delete_object(_thing)
		await wait(func(): return client.get_object(_ids.id) == null)


func _episode_a_client_is_ejected():
	await _state_running()
	if not is_disturbed:
		var ends := [test.record(ai.client_left), test.record(client.disconnected)]
		client.get_object(_ids.id).send_update("setHp", [1])
		await wait(func(): return ends[0] and ends[1])


func _episode_datagrams():
	_state_idle()
	var received := test.record(connections.datagram_received)
	var lost := test.record(connections.connection_lost)
	var opened := test.record(connections.connection_opened)
	_connect()
	await wait(func(): return opened.size() == 2)
	connections.send(_ids.connection, TandemDatagram.from_bytes(PackedByteArray([1])))
	await wait(func(): return received)
	connections.close(_ids.connection)
	await wait(func(): return lost)


func _show_objects(client_id: int):
	_connect()
	_ids.client = client_id
	for dclass in ["Thing", "Mover", "Place"]:
		var object := ai.create_object(dclass, 1, 5)
		if is_disturbed:
			return
		ai.set_owner_client(object, client_id)
		if dclass == "Thing":
			_thing = object
			_ids.id = object.object_id
	var completed := test.record(client.interest_completed)
	_ids.handle = client.add_interest(1, [5, 6])
	await wait(func(): return completed and client.get_owner_view(_ids.id))


func _connect():
	var listener := connections.listen_tcp(0, test.LOOPBACK)
	_ids.connection = connections.connect_tcp(test.LOOPBACK, connections.get_local_port(listener))
	_ids.socket = connections.open_udp(0, test.LOOPBACK)
