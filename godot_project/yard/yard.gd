class_name Yard
extends Node3D
## Two against two: get the ball into the other goal. Bots take the places that no player has.

const PLAYER := preload("res://yard/player.tscn")
const PLACES := 4

var _goals: Array[int] = [0, 0]

@onready var api := TandemMultiplayer.of(self)
@onready var ball: RigidBody3D = $Ball


func _enter_tree() -> void:
	($Players/Spawner as TandemPlayerSpawner).spawn_function = _make_player


func _ready() -> void:
	api.world.prediction_radius = 25.0


func _physics_process(_delta: float) -> void:
	if not api.session.is_authority():
		return
	if get_players().size() < PLACES:
		var bot := _make_player(1)
		bot.is_bot = true
		bot.position = Vector3(bot.team * 12 - 6, 0, randf_range(-3, 3))
		(bot.get_node("Input") as YardInput).bot = YardBot.new(bot, ball, get_players().size() < 3)
		$Players.add_child(bot, true)
	if absf(ball.position.x) > 21.2:
		_goals[0 if ball.position.x > 0 else 1] += 1
		($Hud/Score as Label).text = "%d : %d" % _goals
		ball.position = Vector3.UP * 5
		ball.linear_velocity = Vector3.ZERO
		($Ball/Replica as TandemReplica).teleport()


func _process(delta: float) -> void:
	for player in get_players():
		if api.world.is_owner(player) and not player.is_bot:
			var target: Vector3 = player.get_node("Look").global_position * Vector3(0.8, 0, 0.7)
			$Rig.position = $Rig.position.lerp(target, 1.0 - exp(-5.0 * delta))


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		api.session.leave()


func get_players() -> Array[YardPlayer]:
	var players: Array[YardPlayer] = []
	for node in $Players.get_children():
		if node is YardPlayer and not node.is_queued_for_deletion():
			players.append(node)
	return players


## Joins the smaller team, in place of a bot if the yard is full.
func _make_player(_peer: int) -> YardPlayer:
	var bots := get_players().filter(func(other: YardPlayer) -> bool: return other.is_bot)
	if get_players().size() >= PLACES and bots:
		bots[0].queue_free()
	var blues := get_players().filter(func(other: YardPlayer) -> bool: return other.team == 0)
	var player: YardPlayer = PLAYER.instantiate()
	player.team = 0 if blues.size() * 2 <= get_players().size() else 1
	return player
