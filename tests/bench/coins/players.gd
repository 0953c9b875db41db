extends "measure.gd"
## Four of the manual's first-person players on a dedicated server, in place of the coins' game.

const RUNNER := preload("res://prediction/runner.tscn")
const JUMPS_A_SECOND := 0.7
## Beyond this distance from its own patch of ground, a bot turns back.
const REACH := 8.0
const SPACING := 25.0

var _spawned := 0


func _add_game(port: int) -> Node:
	var game := Node3D.new()
	game.name = "Game"
	_add_branch().add_child(game)
	BenchCourse.add_floor(game)
	BenchCourse.add_obstacles(game)
	_games[game] = null
	var session := TandemMultiplayer.of(game).session
	session.bind_address = Relay.LOOPBACK
	if _games.size() == 1:
		session.dedicated = true
		session.host(port)
		game.multiplayer.peer_connected.connect(_spawn.bind(game))
	else:
		session.join("%s:%d" % [Relay.LOOPBACK, port])
	return game


func _spawn(peer: int, game: Node) -> void:
	var place := Vector3(0, 1.1, SPACING * _spawned)
	_spawned += 1
	TandemMultiplayer.of(game).world.spawn(RUNNER, peer, place, game)


## The mouse moves in every tick.
func _physics_process(delta: float) -> void:
	if _config.is_still:
		return
	for game in _games:
		for runner: BenchRunner in game.find_children("*", "CharacterBody3D", false, false):
			if TandemMultiplayer.of(game).world.get_owner_peer(runner) == _id(game):
				_run(runner, delta)


func _run(runner: BenchRunner, delta: float) -> void:
	var home := Vector3(0, runner.position.y, snappedf(runner.position.z, SPACING))
	var turn := sin(Engine.get_physics_frames() * 0.03 + home.z) * 2.0 + randf_range(-1.0, 1.0)
	if runner.position.distance_to(home) > REACH:
		turn += 4.0 * (-runner.basis.z).signed_angle_to(home - runner.position, Vector3.UP)
	runner.controls.move = Vector2.UP
	runner.controls.yaw = wrapf(runner.controls.yaw + turn * delta, -PI, PI)
	runner.controls.jump = randf() < JUMPS_A_SECOND * delta


func _id(game: Node) -> int:
	return game.multiplayer.get_unique_id()


func _has_every_player(game: Node) -> bool:
	return game.find_children("*", "CharacterBody3D", true, false).size() == _config.clients
