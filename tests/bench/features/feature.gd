class_name BenchFeature
extends Node
## One use of a feature, with stock Godot or with Tandem. It is the branch that its API serves, and
## the same script runs on the server and on the client.

var is_tandem: bool
var is_server: bool
## How large the trial is, and for how many ticks it acts.
var count: int
var ticks: int = 1
var in_room := false

var world: TandemWorld:
	get:
		return multiplayer.get(&"world")
var session: TandemSession:
	get:
		return multiplayer.get(&"session")


func open(port: int) -> void:
	if is_tandem and in_room:
		session.bind_address = BenchLockstep.LOOPBACK
		session.broadcast_enabled = false
		if is_server:
			session.host(port)
		else:
			session.join("%s:%d" % [BenchLockstep.LOOPBACK, port])
		return
	var peer: Variant = ClassDB.instantiate(&"TandemPeer" if is_tandem else &"ENetMultiplayerPeer")
	peer.set_bind_ip(BenchLockstep.LOOPBACK)
	if is_server:
		peer.create_server(port)
	else:
		peer.create_client(BenchLockstep.LOOPBACK, port)
	multiplayer.multiplayer_peer = peer


func close() -> void:
	if is_tandem and in_room:
		session.leave()
	else:
		multiplayer.multiplayer_peer.close()
		multiplayer.multiplayer_peer = null
	# The system must have given the port back before the next round.
	OS.delay_msec(50)


func pop_sent_bytes() -> float:
	var peer: Variant = multiplayer.multiplayer_peer
	return peer.host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_DATA)


## Builds what both peers have by themselves.
func prepare() -> void:
	pass


## Once both have done that.
func populate() -> void:
	pass


func is_prepared() -> bool:
	return true


## The work that is timed, until [method is_done] on both peers.
func act(_tick: int) -> void:
	pass


func is_done() -> bool:
	return true


## Whether what its nodes cost in each tick is a part of the work.
func counts_its_scene() -> bool:
	return true


## What the time and the bytes are divided by.
func operations() -> int:
	return count * ticks


## Replicates the properties of a node that every peer has, before it enters the tree. Stock Godot
## sends them only when they change.
func replicate(node: Node, properties: PackedStringArray) -> Node:
	var replicator: Node
	if is_tandem:
		replicator = TandemReplica.new()
		replicator.properties = properties
	else:
		var config := SceneReplicationConfig.new()
		for property in properties + PackedStringArray(["position"] if node is Node3D else []):
			var path := NodePath(".:" + property)
			config.add_property(path)
			config.property_set_replication_mode(path, config.REPLICATION_MODE_ON_CHANGE)
		replicator = MultiplayerSynchronizer.new()
		replicator.replication_config = config
	replicator.name = "Replicator"
	node.add_child(replicator)
	return node


func add_named(node: Node, node_name: String, parent: Node = self) -> Node:
	node.name = node_name
	parent.add_child(node)
	return node


## Whether the node is tied to the server's.
func has_arrived(node: Node) -> bool:
	return not is_tandem or world.get_net_id(node) != 0


## The number of children, for which the engine need not put them in order.
static func size_of(parent: Node) -> int:
	return parent.get_child_count(true)
