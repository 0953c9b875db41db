extends TestCase
## Makes repositories for test.dc, whose views are all probes.

const Nats := preload("res://suites/objects/nats.gd")
const Probe := preload("res://suites/objects/probe.gd")
const GATE := 100

var schema: TandemSchema = load("res://suites/objects/test.dc")
var bus_url := ""
var nats: Nats
## Keeps the repositories, so that they end before the NATS server does.
var _nodes := []


func start_nats(options := []):
	nats = Nats.new(self, options)
	await nats.start()
	bus_url = nats.url
	after(_free_nodes)


## Can be called again for the same signal.
func record(source: Signal) -> Array:
	var emissions := []
	source.connect(func(...arguments): emissions.append(arguments))
	return emissions


func add(repository: Node) -> Node:
	repository.schema = schema
	add_child(repository)
	_nodes.append(repository)
	return repository


func start_server() -> TandemServerRepository:
	var server: TandemServerRepository = add(TandemServerRepository.new())
	server.bus_url = bus_url
	server.bind_address = "127.0.0.1"
	assert_eq(server.listen(0), OK)
	return server


func start_ai(database := "") -> TandemAIRepository:
	var ai: TandemAIRepository = add(TandemAIRepository.new())
	ai.bus_url = bus_url
	ai.database_path = database
	ai.register_view("GateUD", Probe)
	ai.register_view("ThingAI", Probe)
	var started := record(ai.started)
	assert_eq(ai.start(), OK)
	await until(func(): return not started.is_empty())
	return ai


func make_client() -> TandemClientRepository:
	var client: TandemClientRepository = add(TandemClientRepository.new())
	for view in ["Gate", "Thing", "ThingOV"]:
		client.register_view(view, Probe)
	return client


## [param port] may be a whole address.
func connect_client(port: Variant, client := make_client()) -> TandemClientRepository:
	var connected := record(client.connected)
	assert_eq(client.connect_to_server(port if port is String else "127.0.0.1:%d" % port), OK)
	await until(func(): return not connected.is_empty())
	return client


## Connects and signs in. The client's id is then its "id" metadata.
func join(port: Variant, client := make_client()) -> TandemClientRepository:
	await connect_client(port, client)
	var gate := client.get_global_object("Gate", GATE)
	await until(func(): return not gate.heard("motto").is_empty())
	gate.send_update("signIn", ["someone"])
	await until(func(): return not gate.heard("welcome").is_empty())
	client.set_meta("id", gate.heard("welcome")[0])
	return client


func look(client: TandemClientRepository, parent: int, zones: Array) -> int:
	var completed := record(client.interest_completed)
	var handle := client.add_interest(parent, zones)
	await until(func(): return [handle] in completed)
	return handle


## The things in sight, each with its hit points.
func things(client: TandemClientRepository) -> Dictionary:
	var found := {}
	for object in client.get_objects():
		if object.dclass == "Thing":
			found[object.object_id] = object.heard("hp").back()
	return found


func _free_nodes():
	for node in _nodes:
		if is_instance_valid(node):
			node.free()
