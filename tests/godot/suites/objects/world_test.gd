extends TestCase
## Plays the example world.

const Nats := preload("res://suites/objects/nats.gd")
const TIMEOUT := 300.0

var database: String
var port := Nats.free_port()


func before_each():
	database = make_folder().path_join("world.db")


func test_in_one_process():
	var world := _start_world()
	var screen := WorldScreen.new()
	screen.player.servers = ["127.0.0.1:%d" % port]
	add_child(screen)
	var ann := await _sign_in(screen.player, "Ann")
	var bob := await _sign_in(_add_player(port), "[b]Bob%s")
	await _fight(ann, bob)
	Input.action_press("ui_right")
	await until(func(): return bob.repository.get_object(ann.avatar.object_id) == null)
	Input.action_release("ui_right")
	var told := record(ann.told)
	ann.attack()
	await until(func(): return ["Nobody is within reach."] in told)

	var thief := _add_player(port)
	var refusals := record(thief.told)
	thief.sign_in("Ann", "guess")
	await until(func(): return ["That name has another password."] in refusals)
	await _sign_in(_add_player(port), "Ann")
	await until(func(): return ["You have signed in somewhere else."] in told)

	world.free()
	await until(func(): return bob.avatar == null)
	_start_world()
	await until(func(): return bob.avatar, 60)
	assert_eq(bob.avatar.hp, 90)


# Linux only: the command is a shell script.
func test_as_a_cluster_that_its_command_starts():
	var cluster := _start_cluster()
	var ann := await _sign_in(_add_player(port), "Ann")
	var bob := await _sign_in(_add_player(port + 1), "Bob")
	await _fight(ann, bob)
	cluster.terminate()
	await until(func(): return bob.avatar == null, 60)
	_start_cluster()
	await until(func(): return bob.avatar, 120)
	assert_eq(bob.avatar.hp, 90)


func _start_world() -> Node:
	var world: Node = load("res://world/main.tscn").instantiate()
	world.options.roles = "server,login,district"
	world.options.merge({port = str(port), bind = "127.0.0.1", database = database}, true)
	add_child(world)
	return world


func _start_cluster() -> Program:
	var arguments := ["-m", "tools.world", "cluster", "--players=0", "--port=%d" % port]
	arguments += ["--database", database, "--godot", OS.get_executable_path()]
	var cluster := start_program("python3", arguments)
	after(cluster.terminate)
	return cluster


func _add_player(server_port: int) -> WorldPlayer:
	var player := WorldPlayer.new()
	player.servers = ["127.0.0.1:%d" % server_port]
	add_child(player)
	return player


func _sign_in(player: WorldPlayer, player_name: String) -> WorldPlayer:
	player.sign_in(player_name, "secret")
	await until(func(): return player.avatar, 90)
	assert_eq([player.avatar.player_name, player.avatar.hp], [player_name, 100])
	return player


func _fight(ann: WorldPlayer, bob: WorldPlayer):
	var id := bob.avatar.object_id
	await until(func(): return ann.repository.get_object(id))
	await until(func(): return bob.repository.get_object(ann.avatar.object_id))
	bob.avatar.body.position.x += 30
	await until(func(): return ann.repository.get_object(id).body.position == Vector2(130, 100))
	ann.attack()
	await until(func(): return bob.avatar.hp == 90 and ann.repository.get_object(id).hp == 90)
