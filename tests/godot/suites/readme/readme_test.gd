extends NetworkTestCase
## The README's first script.

const Game := preload("game.gd")


func test_each_player_gets_a_node_that_everyone_sees_move():
	var branches := [add_branch("Server"), add_branch("Client")]
	port = free_port()
	for branch in branches:
		var level := Game.new()
		level.name = "Level"
		var spawner := TandemPlayerSpawner.new()
		spawner.scene = preload("player.tscn")
		level.add_child(spawner)
		branch.add_child(level)
		branch.multiplayer.session.default_port = port
		branch.multiplayer.session.bind_address = LOOPBACK
		branch.multiplayer.session.broadcast_enabled = false
	branches[0].get_child(0).host()
	branches[1].get_child(0).join(LOOPBACK)
	var path := "Level/%d" % branches[1].multiplayer.get_unique_id()
	await until(func(): return branches[1].has_node(path) and branches[1].has_node("Level/1"))
	var own: Node3D = branches[1].get_node(path)
	assert_true(TandemMultiplayer.of(own).world.is_owner(own))
	branches[0].get_node(path).position.x = 4
	await until(func(): return own.position.x == 4)
