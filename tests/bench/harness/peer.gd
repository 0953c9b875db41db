class_name BenchPeer
extends Node
## One end of a connection: a branch of the tree with its own MultiplayerAPI and adapter.

const LOOPBACK := "127.0.0.1"

var adapter: BenchAdapter
var world: Node
var messenger := BenchMessenger.new()
## An ENetMultiplayerPeer, or a peer with the same methods.
var enet: Variant
## Used in place of [member enet] when the run is in a room.
var session: Variant
var disconnects: int = 0


## A pose as the driver reads it: the position and the quaternion.
static func numbers_of(pose: Transform3D) -> Array:
	var p := pose.origin
	var q := pose.basis.get_rotation_quaternion()
	return [[p.x, p.y, p.z], [q.x, q.y, q.z, q.w]]


## Call with this node in the tree.
func build(config: Dictionary) -> void:
	adapter = (load(config.adapter) as GDScript).new()
	world = ClassDB.instantiate(&"Node2D" if config.flat else &"Node3D")
	adapter.world = world
	adapter.flat = config.flat
	adapter.radius = config.radius
	adapter.options = config.options
	get_tree().set_multiplayer(adapter.create_api(), get_path())
	world.name = "World"
	messenger.name = "Messenger"
	adapter.name = "Adapter"
	for child: Node in [world, messenger, adapter]:
		add_child(child)
	adapter.setup()
	if config.room:
		session = multiplayer.get(&"session")
	enet = adapter.create_peer()
	enet.set_bind_ip(LOOPBACK)


func host(port: int, clients: int) -> Error:
	multiplayer.peer_disconnected.connect(func(_id: int) -> void: disconnects += 1)
	if session:
		session.bind_address = LOOPBACK
		session.broadcast_enabled = false
		session.max_players = clients + 1
		return session.host(port)
	if enet is ENetMultiplayerPeer:
		enet.peer_connected.connect(_pin_throttle)
	return _attach(enet.create_server(port, clients))


func join(port: int, local_port: int) -> Error:
	multiplayer.server_disconnected.connect(func() -> void: disconnects += 1)
	if session:
		return session.join("%s:%d" % [LOOPBACK, port])
	return _attach(enet.create_client(LOOPBACK, port, 0, 0, 0, local_port))


func is_online() -> bool:
	return 1 in multiplayer.get_peers()


## What this peer holds, for the driver to compare with the server's.
func dump() -> Dictionary:
	var entities := {}
	for entity: Variant in world.get_children():
		entities[BenchAdapter.index_of(entity)] = numbers_of(entity.pose()) + [entity.health]
	return {
		entities = entities,
		disconnects = disconnects,
		sent = messenger.sent,
		received = messenger.received,
		out_of_order = messenger.out_of_order,
	}


func _attach(error: Error) -> Error:
	if error == OK:
		multiplayer.multiplayer_peer = enet
	return error


## ENet discards unreliable packets when the round-trip time jitters, which on a busy machine
## would make a method look cheaper than it is.
func _pin_throttle(id: int) -> void:
	enet.get_peer(id).throttle_configure(5000, 2, 0)
