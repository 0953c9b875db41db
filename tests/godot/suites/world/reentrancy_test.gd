extends WorldTestCase
## Scripts free nodes, spawn, hand over and drop the connection from inside every callback.
## Errors may come of that, but never a panic or a crash, and the world still works afterwards.

const FIXED_FPS := 60
const TIMEOUT := 240.0
const REFUSALS := [
	"Cannot ",
	"Only the server",
	"was refused",
	"needs a replicated node",
	"works only inside _tandem_tick",
	"events come from the server's tick",
	"owner_peer is not connected",
	"this client changed",
	"Parent node is busy",
	"multiplayer peer",
	"multiplayer instance isn't currently active",
	"RPC",
	# The engine's, for a call from a node that is not replicated just then, and is gone elsewhere.
	"Node not found",
	'Parameter "node" is null',
]

var random := RandomNumberGenerator.new()
var branches := []
var scenes := []
var deeds := 0
var depth := 0
var calm := false


class Imp:
	extends CharacterBody3D

	static var mischief: Callable

	var health := 0:
		set(value):
			health = value
			_tempt()
		get:
			_tempt()
			return health
	var ammo := 0

	func _enter_tree() -> void:
		_tempt()

	func _ready() -> void:
		$TandemReplica.property_changed.connect(func(_name, _old): _tempt())
		$TandemReplica.ownership_filter = func(_peer): return _tempt()
		$TandemPredictor.event.connect(func(_name, _args): _tempt())
		_tempt()

	func _exit_tree() -> void:
		_tempt()

	func _tandem_tick(_input, _delta: float) -> void:
		position.x += 0.01
		ammo += int(multiplayer.is_server() and Engine.get_physics_frames() % 16 == 0)
		if Engine.get_physics_frames() % 20 == 0:
			$TandemPredictor.emit_event("tick")
		_tempt()

	@rpc("any_peer", "call_local")
	func poke() -> void:
		_tempt()

	func _tempt() -> bool:
		if mischief:
			mischief.call()
		return true


class Pad:
	extends TandemInput

	@export var fire := false

	func _gather() -> void:
		fire = true
		if Imp.mischief:
			Imp.mischief.call()


func any(list: Array) -> Variant:
	return list[random.randi() % list.size()] if list else null


func misbehave() -> void:
	if calm or depth > 2 or random.randf() > 0.03:
		return
	depth += 1
	var branch: Node = any(branches)
	var imp: Node = any(branch.find_children("*", "CharacterBody3D", true, false))
	if imp and imp.is_inside_tree() and imp.is_node_ready():
		deeds += 1
		act(world_of(branch), branch, imp)
	depth -= 1


func act(on: TandemWorld, branch: Node, imp: Node) -> void:
	match random.randi() % 14:
		0:
			imp.queue_free()
		1:
			on.despawn(imp)
		2:
			world.spawn(any(scenes), id_of(any(branches)), null, any([imp, null]))
		3:
			on.set_owner_peer(imp, id_of(any(branches)))
		4:
			on.request_ownership(imp)
		5:
			on.release_ownership(imp)
		6:
			imp.poke.rpc()
		7:
			imp.health += 1
		8:
			imp.get_node("TandemReplica").set_visible_to(id_of(any(branches)), random.randf() < 0.7)
		9:
			imp.get_node("TandemReplica").teleport()
			on.raycast_past(Vector3.LEFT, Vector3.RIGHT, 100, id_of(any(branches)))
		10:
			adopt.call_deferred(imp.get_instance_id(), branch)
		11:
			on.call_rpc("poke", [], imp)
			on.get_traffic()
		12:
			on.predict(imp, any([Callable(), func(_node, _input, _delta): misbehave()]))
		13:
			if random.randf() < 0.1:
				var replacement = any([null, OfflineMultiplayerPeer.new()])
				if branch.multiplayer.multiplayer_peer:
					branch.multiplayer.multiplayer_peer.close()
				branch.multiplayer.multiplayer_peer = replacement


func adopt(id: int, branch: Node) -> void:
	var imp := instance_from_id(id) as Node
	if imp and imp.is_inside_tree():
		imp.reparent(branch)


func is_online(branch: Node) -> bool:
	var peer := branch.multiplayer.multiplayer_peer
	return peer is VirtualPeer and peer.get_connection_status() > 0


func reconnect() -> void:
	for branch in branches.filter(func(it): return not is_online(it)):
		if branch == server:
			server.multiplayer.multiplayer_peer = VirtualPeer.new()
		elif is_online(server):
			dial({latency_ms = 60.0, loss = 0.05}, branch)


func play(number: int) -> void:
	REFUSALS.map(allow_error)
	random.seed = number
	for authority in [TandemReplica.AUTHORITY_SERVER, TandemReplica.AUTHORITY_OWNER]:
		var parts := [
			build(TandemPredictor.new(), {properties = ["ammo"]}),
			build(Pad.new(), {events = ["fire"]}),
			TandemHitbox3D.new(),
		]
		scenes.append(
			replicated(Imp.new(), {properties = ["health"], state_authority = authority}, parts)
		)
	branches = [server, add_branch("Client"), add_branch("Client")]
	for branch in branches:
		var on := world_of(branch)
		on.register_rpc("poke", func(_node): misbehave(), TandemWorld.TARGET_ALL)
		for source: Signal in [on.spawned, on.despawned, on.owner_changed, on.ticked]:
			source.connect(func(..._arguments): misbehave())
	Imp.mischief = misbehave
	after(func(): Imp.mischief = Callable())
	for turn in 400:
		reconnect()
		if is_online(server) and server.get_child_count() < 10:
			world.spawn(any(scenes), any(Array(server.multiplayer.get_peers()) + [1]))
		await ticks(8)

	calm = true
	for turn in 3:
		await seconds(1)
		reconnect()
	var survivor := world.spawn(scenes[0], 1, null, null, {health = 7})
	for branch in branches.slice(1):
		assert_eq((await arrival(branch, survivor)).health, 7)
	assert_true(deeds > 2000, str(deeds))


func test_c1_no_callback_can_break_the_world():
	await play(1)


func test_nor_in_a_second_order_of_deeds():
	await play(2)


func test_nor_in_a_third_order_of_deeds():
	await play(3)


func test_nor_in_a_fourth_order_of_deeds():
	await play(4)


func test_nor_in_a_fifth_order_of_deeds():
	await play(5)
