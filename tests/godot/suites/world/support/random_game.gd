extends RefCounted
## Builds random scenes in 2D or 3D, and does random things to them, as a game might.

const Puppet := preload("puppet.gd")
const CLASSES := ["Node", "CharacterBody", "RigidBody", "AnimatableBody", "StaticBody", "Area"]
const DEEDS := [
	"spawn",
	"spawn",
	"despawn",
	"move",
	"move",
	"turn",
	"mirror",
	"resize",
	"skew",
	"lift",
	"reparent",
	"reparent",
	"reorder",
	"rename",
	"take_out",
	"unpool",
	"unpool",
	"write",
	"write",
	"befriend",
	"hand_over",
	"push",
	"meddle",
	"travel",
	"travel"
]

var random := RandomNumberGenerator.new()
var flat: bool
## Metres in 3D, pixels in 2D.
var unit: float
var level: PackedScene
var clients := []
var history := []

var _test: WorldTestCase
var _scenes := []
var _pool := []
var _names := 0


func _init(test: WorldTestCase, number: int) -> void:
	_test = test
	random.seed = number
	flat = number % 2 == 0
	unit = 40.0 if flat else 1.0
	for i in 6:
		_scenes.append(test.pack(_puppet()))
	var root := _placed("Node", "Level")
	for label in ["Plain", "Scaled", "Mirrored"]:
		var holder := _placed("Node", label)
		if label != "Plain":
			holder.position = _vector(5)
			holder.rotation = _angles()
			holder.scale *= any([0.5, 2.0, 3.0])
		if label == "Mirrored":
			holder.scale.x *= -1
		root.add_child(holder)
	for i in 2:
		root.add_child(test.build(_puppet(), {name = "Fixture%d" % i, position = _vector(5)}))
	level = test.pack(root)


func any(list: Array) -> Variant:
	return list[random.randi() % list.size()] if list else null


static func puppets(branch: Node) -> Array:
	var is_puppet := func(node): return node is Puppet and not node.is_queued_for_deletion()
	return branch.find_children("*", "", true, false).filter(is_puppet)


func act() -> void:
	var deed: String = any(DEEDS)
	var node: Node = any(puppets(_test.server))
	if node or deed == "spawn":
		history.append("%d %s %s" % [Engine.get_physics_frames(), deed, node.name if node else &""])
		call("_" + deed, node)


## Stops every body, and frees what is in the pool.
func calm() -> void:
	for node in _pool:
		node.free()
	_pool.clear()
	for branch in [_test.server] + clients:
		for node in puppets(branch):
			if "freeze" in node and not node.freeze:
				node.linear_velocity *= 0
				node.angular_velocity *= 0


func _placed(kind: String, label: String) -> Node:
	return _test.build(ClassDB.instantiate(kind + ("2D" if flat else "3D")), {name = label})


func _puppet() -> Node:
	var kind: String = any(CLASSES)
	var node := _placed(kind, "Puppet")
	node.set_script(Puppet)
	if kind != "Node":
		_test.build(node, {collision_layer = 0, collision_mask = 0})
	if kind == "RigidBody":
		_test.build(node, {gravity_scale = 0, linear_damp = 2, angular_damp = 2})
	var socket := _test.build(_placed("Node", "Socket"), {position = _vector(1)})
	socket.scale *= any([1.0, 1.0, 0.5, 2.0])
	var listed := Puppet.LISTED.duplicate()
	if random.randf() < 0.5:
		listed.reverse()
	var settings := {
		properties = listed,
		interpolated_properties = any([[], ["glow"], ["glow", "health"]]),
		sync_scale = random.randf() < 0.5,
		state_authority = any([TandemReplica.AUTHORITY_SERVER, TandemReplica.AUTHORITY_OWNER]),
	}
	return _test.build(node, {}, [_test.replica(settings), socket])


func _vector(reach: float) -> Variant:
	var number := func(): return random.randf_range(-reach, reach) * unit
	if flat:
		return Vector2(number.call(), number.call())
	return Vector3(number.call(), number.call(), number.call())


func _angles() -> Variant:
	return random.randf_range(-PI, PI) if flat else _vector(1.5)


## The physics engines take no scale, mirror or skew on what they move.
func _is_moved_by_physics(node: Node) -> bool:
	return "freeze" in node or "sync_to_physics" in node


func _is_plain(node: Node) -> bool:
	return not "collision_layer" in node


## Somewhere that is not inside [param node].
func _parent_for(node: Node) -> Node:
	var root := _test.server.get_node("Level")
	var places := [root, root.get_node("Plain"), root.get_node("Scaled"), root.get_node("Mirrored")]
	for other in puppets(_test.server):
		if other.get_path().get_name_count() < 8:
			places.append(any([other, other.get_node("Socket")]))
	return any(
		places.filter(func(it): return not node or (it != node and not node.is_ancestor_of(it)))
	)


func _some_peer() -> int:
	return _test.id_of(any([_test.server] + clients))


## The server's node, or sometimes that of the client that simulates it.
func _writer(node: Node) -> Node:
	if node.get_node("TandemReplica").state_authority == TandemReplica.AUTHORITY_OWNER:
		for client in clients:
			var copy := _test.copy_of(client, node)
			if copy and _test.world_of(client).is_owner(copy) and random.randf() < 0.7:
				return copy
	return node


func _spawn(_node: Node) -> void:
	if puppets(_test.server).size() < 14:
		var first := {team = random.randi() % 5, health = random.randi() % 50}
		_test.world.spawn(any(_scenes), _some_peer(), _vector(6), _parent_for(null), first)


func _despawn(node: Node) -> void:
	if random.randf() < 0.5:
		node.queue_free()


func _move(node: Node) -> void:
	_writer(node).position += _vector(2)


func _travel(node: Node) -> void:
	var mover := _writer(node)
	mover.position = _vector(20)
	mover.get_node("TandemReplica").teleport()


func _turn(node: Node) -> void:
	_writer(node).rotation = _angles()


func _mirror(node: Node) -> void:
	if _is_plain(node):
		_writer(node).scale[random.randi() % (2 if flat else 3)] *= -1


func _resize(node: Node) -> void:
	if not _is_moved_by_physics(node) and node.get_node("TandemReplica").sync_scale:
		var writer := _writer(node)
		writer.scale = writer.scale.sign() * any([0.5, 1.0, 1.5])


func _skew(node: Node) -> void:
	if flat and _is_plain(node) and not puppets(node):
		_writer(node).skew = random.randf_range(-0.5, 0.5)


func _lift(node: Node) -> void:
	var writer := _writer(node)
	writer.top_level = not writer.top_level


func _reparent(node: Node) -> void:
	node.reparent(_parent_for(node), random.randf() < 0.7)


func _reorder(node: Node) -> void:
	node.get_parent().move_child(node, random.randi() % node.get_parent().get_child_count())


func _rename(node: Node) -> void:
	_names += 1
	node.name = "Named%d" % _names


func _take_out(node: Node) -> void:
	node.get_parent().remove_child(node)
	_pool.append(node)


func _unpool(_node: Node) -> void:
	if _pool:
		var node: Node = _pool.pop_back()
		node.position = _vector(6)
		_parent_for(null).add_child(node, true)


func _write(node: Node) -> void:
	var writer := _writer(node)
	match random.randi() % 5:
		0:
			writer.most = random.randi() % 40
			writer.shield = random.randi() % 40
		1:
			writer.health = random.randi() % 90
		2:
			writer.items.append(random.randi() % 9)
		3:
			writer.glow = random.randf()
			writer.mode += 1
		4:
			writer.get_node("Made").process_priority = random.randi() % 9


func _befriend(node: Node) -> void:
	node.friend = any(puppets(_test.server) + [null])


func _hand_over(node: Node) -> void:
	_test.world.set_owner_peer(node, _some_peer())


func _push(node: Node) -> void:
	var body := _writer(node)
	if "freeze" in body and not body.freeze:
		body.linear_velocity = _vector(4)


## A client's script changes what it should leave alone.
func _meddle(node: Node) -> void:
	var copy := _test.copy_of(any(clients), node) if clients else null
	if copy:
		copy.position += _vector(1)
		copy.mode = -1
