class_name WorldTestCase
extends NetworkTestCase
## A server and clients over [VirtualPeer]s, with scenes that are put together in the test.

const CLEAN := {}
const TYPICAL := {latency_ms = 150.0, jitter_ms = 20.0, loss = 0.02}
const HARSH := {latency_ms = 300.0, jitter_ms = 20.0, loss = 0.1}

static var _scenes := 0

var server: Node
var world: TandemWorld

var _next_id := 2
var _kept := []


func before_each() -> void:
	own_worlds = true
	waits_on_the_clock = false
	server = add_branch("Server")
	server.multiplayer.multiplayer_peer = VirtualPeer.new()
	world = world_of(server)


func world_of(node: Node) -> TandemWorld:
	return TandemMultiplayer.of(node).world


func id_of(branch: Node) -> int:
	return branch.multiplayer.get_unique_id()


func link_of(branch: Node) -> VirtualPeer:
	return branch.multiplayer.multiplayer_peer


## Starts connecting [param branch], or a new one, and returns it at once.
func dial(link := CLEAN, branch: Node = null) -> Node:
	branch = branch if branch else add_branch("Client")
	var peer := link_of(server).make_client(_next_id)
	_next_id += 1
	for setting in link:
		peer.set(setting, link[setting])
	branch.multiplayer.multiplayer_peer = peer
	return branch


## Connects a client, and waits until the server counts it as loaded.
func join(link := CLEAN, branch: Node = null) -> Node:
	branch = dial(link, branch)
	await until(func(): return server.multiplayer.session.get_player(id_of(branch)).get("loaded"))
	return branch


func seconds(duration: float) -> void:
	await ticks(roundi(duration * Engine.physics_ticks_per_second))


## Returns [param node] with these properties set and these children added.
func build(node: Node, properties := {}, children := []) -> Node:
	for property in properties:
		node.set(property, properties[property])
	for child: Node in children:
		node.add_child(child, true)
	return node


func replica(properties := {}) -> TandemReplica:
	return build(TandemReplica.new(), properties)


## Makes a scene of [param root] as if it had been saved and loaded, and frees the node.
func pack(root: Node) -> PackedScene:
	if root.name.is_empty():
		root.name = "Thing"
	for node in root.find_children("*", "", true, false):
		if node.owner == null:
			node.owner = root
	var scene := PackedScene.new()
	scene.pack(root)
	_scenes += 1
	scene.take_over_path("res://packed/thing_%d.tscn" % _scenes)
	_kept.append(scene)
	root.free()
	return scene


## A scene of [param root] with a replica that has these settings.
func replicated(root: Node, settings := {}, children := []) -> PackedScene:
	return pack(build(root, {}, [replica(settings)] + children))


## The client's copy of the server's [param node], or null.
func copy_of(client: Node, node: Node) -> Node:
	return world_of(client).get_node_by_net_id(world.get_net_id(node))


## Waits for the client's copy.
func arrival(client: Node, node: Node) -> Node:
	await until(func(): return copy_of(client, node) != null)
	return copy_of(client, node)


## Waits until a property is the same on both nodes.
func agreement(copy: Node, original: Node, property: NodePath) -> void:
	await until(
		func(): return _is_same(copy.get_indexed(property), original.get_indexed(property)),
		10.0,
		str(property)
	)


func _is_same(a: Variant, b: Variant) -> bool:
	if a is Vector3 or a is Vector2:
		return a.distance_to(b) < (0.001 if a is Vector3 else 0.05)
	return typeof(a) == typeof(b) and a == b
