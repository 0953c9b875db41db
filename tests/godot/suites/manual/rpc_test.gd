extends WorldTestCase
## The samples of docs/rpc.md.

const FIXED_FPS := 60
const Door := preload("door.gd")

var owning: Node
var other: Node
var emotes := []


func before_each():
	super()
	owning = await join(TYPICAL)
	other = await join(TYPICAL)


func test_a_method_that_checks_its_sender():
	var door := world.spawn(replicated(Door.new()), id_of(owning))
	var strangers_copy := await arrival(other, door)
	strangers_copy.open.rpc()
	await seconds(1)
	assert_false(door.is_open)
	(await arrival(owning, door)).open.rpc()
	await until(func(): return door.is_open and strangers_copy.is_open)


func test_a_named_call():
	for branch in [server, owning, other]:
		world = world_of(branch)
		world.register_rpc("emote", _on_emote, TandemWorld.TARGET_ALL, true)
	world = world_of(server)
	var original := world.spawn(replicated(Node3D.new()), id_of(owning))
	var seen := await arrival(other, original)
	var player := await arrival(owning, original)
	world = world_of(owning)
	world.call_rpc("emote", ["wave"], player)
	await until(func(): return emotes.size() == 3)
	for node in [original, player, seen]:
		assert_has(emotes, [node, "wave"])


func _on_emote(player: Node, emote: String) -> void:
	emotes.append([player, emote])
