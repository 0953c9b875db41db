extends RefCounted
## What the peers of a match must agree on.

const Rocket := preload("res://arena/weapons/rocket.gd")
const TOLERANCE := 0.01


static func rockets(arena: Arena) -> Array:
	var nodes := arena.get_viewport().find_children("*", "Node3D", true, false)
	return nodes.filter(func(node): return node is Rocket and node.arena == arena)


static func capture(arena: Arena) -> Dictionary:
	var state := {platform = [arena.get_node("Level/Platform").position]}
	for player in arena.get_players():
		state[player.api.world.get_net_id(player)] = [
			player.position,
			player.basis.z,
			player.nickname,
			player.health,
			player.kills,
			player.deaths,
		]
	state.rockets = [rockets(arena).size()]
	return state


## Sends the platform back to its start, where it stays; or on its way again.
static func run_platform(arena: Arena, runs: bool):
	var platform: MovingPlatform = arena.get_node("Level/Platform")
	platform.travel = Vector3(14, 0, 0) if runs else Vector3.ZERO


## Waits out the last jumps, rockets and respawns, and returns the state.
static func come_to_rest(test: TestCase, arena: Arena) -> Dictionary:
	var motion := ""
	for second in 40:
		var before := capture(arena)
		await test.ticks(Engine.physics_ticks_per_second)
		var alive := arena.get_players().all(func(player): return player.health > 0)
		# Rounding in the engine can keep a pose creeping for ever, so it is not compared exactly.
		motion = difference(capture(arena), before)
		if alive and before.rockets == [0] and not motion:
			return capture(arena)
	test.fail("the match does not come to rest: %s" % [motion if motion else capture(arena)])
	return capture(arena)


## Returns the first difference in words, or "" if there is none.
static func difference(ours: Dictionary, theirs: Dictionary) -> String:
	if ours.size() != theirs.size() or not ours.has_all(theirs.keys()):
		return "the objects are %s, not %s" % [ours.keys(), theirs.keys()]
	for key in ours:
		for i in ours[key].size():
			var a = ours[key][i]
			var b = theirs[key][i]
			if not (a.distance_to(b) <= TOLERANCE if a is Vector3 else a == b):
				return "object %s is %s, not %s" % [key, ours[key], theirs[key]]
	return ""


static func tell(clients: Dictionary, key: String, value = true):
	for client in clients.values():
		client.post(key, value)


static func gather(clients: Dictionary, key: String) -> Dictionary:
	var values := {}
	for label in clients:
		values[label] = await clients[label].receive(key)
	return values
