extends RefCounted
## What the peers of a match of Yard must agree on.


static func capture(yard: Yard) -> Dictionary:
	var world := yard.api.world
	var state := {score = [yard.get_node("Hud/Score").text]}
	for node in yard.get_players() + yard.get_node("Things").get_children() + [yard.ball]:
		var socket := world.get_socket(node)
		var holder := world.get_net_id(socket.owner) if socket else 0
		state[world.get_net_id(node)] = [node.global_position, node.global_basis.z, holder]
		if node is YardPlayer:
			var poses := ["carry", "sit"].map(func(it): return "parameters/%s/blend_amount" % it)
			state[world.get_net_id(node)] += [node.team] + poses.map(node.tree.get)
	return state


static func rest(player: YardPlayer):
	var input: YardInput = player.get_node("Input")
	input.bot = null
	input.move = Vector2.ZERO


## Counts the frames in which the player carries something, and in which it drives.
static func tally(player: YardPlayer) -> Dictionary:
	var counts := {carrying = 0, driving = 0}
	player.tree.mixer_applied.connect(
		func():
			counts.carrying += int(player.get_crate() != null)
			counts.driving += int(player.get_car() != null)
	)
	return counts
