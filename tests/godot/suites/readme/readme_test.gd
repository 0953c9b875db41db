extends NetworkTestCase
## The README's first script.

const Game := preload("game.gd")


func test_each_player_gets_a_node_that_everyone_sees_move():
	var branches := [add_branch("Server"), add_branch("Client")]
	port = free_port()
	for branch in branches:
		branch.add_child(Game.new())
		branch.multiplayer.session.default_port = port
		branch.multiplayer.session.bind_address = LOOPBACK
		branch.multiplayer.session.broadcast_enabled = false
	branches[0].get_child(0).host()
	branches[1].get_child(0).join(LOOPBACK)
	await until(func(): return branches[1].get_child_count() == 3)
	var own: Node3D = branches[1].get_child(2)
	assert_true(TandemMultiplayer.of(own).world.is_owner(own))
	branches[0].get_child(2).position.x = 4
	await until(func(): return own.position.x == 4)
