extends RefCounted
## What the peers of a match must agree on.

const Rocket := preload("res://arena/weapons/rocket.gd")
const TOLERANCE := 0.01


static func rockets(arena: Arena) -> Array:
	var nodes := arena.get_viewport().find_children("*", "Node3D", true, false)
	return nodes.filter(func(node): return node is Rocket)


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
