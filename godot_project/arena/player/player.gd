class_name Player
extends CharacterBody3D
## Moves on the server and, ahead of it, on its owner. Only the server changes health and scores.

const SPEED := 6.0
const JUMP_SPEED := 7.0
const GRAVITY := 20.0
const MAX_HEALTH := 100

# The TandemReplica lists these.
var nickname := ""
var is_bot := false
var health := MAX_HEALTH
var kills := 0
var deaths := 0
var pitch := 0.0
# The TandemPredictor lists this, because the tick depends on it. Listing health there instead
# would make every hit a correction.
var can_move := true

@onready var api := TandemMultiplayer.of(self)
@onready var arena := Arena.around(self)
@onready var controls: ArenaInput = $Input
@onready var weapons: Weapons = $Weapons


func _ready() -> void:
	controls.yaw = rotation.y
	if is_bot:
		controls.bot = Bot.new(self)
	elif multiplayer.is_server():
		nickname = api.session.get_player(api.world.get_owner_peer(self)).get("name", "Player")


func _tandem_tick(input: ArenaInput, delta: float) -> void:
	if not can_move:
		return
	rotation.y = input.yaw
	pitch = input.pitch
	var wish := basis * Vector3(input.move.x, 0, input.move.y).limit_length() * SPEED
	velocity = Vector3(wish.x, velocity.y - GRAVITY * delta, wish.z)
	if input.jump and is_on_floor():
		velocity.y = JUMP_SPEED
	move_and_slide()
	weapons.tick(input)


## Whether the person at this screen plays it.
func is_mine() -> bool:
	return not is_bot and api.world.is_owner(self)


## Server only. [param attacker] is null if it has left.
func hurt(damage: int, attacker: Player) -> void:
	if health <= 0:
		return
	health = maxi(health - damage, 0)
	if health == 0:
		deaths += 1
		if attacker and attacker != self:
			attacker.kills += 1
		_set_alive(false)
		arena.respawn_later(self)


## Server only.
func respawn(at: Vector3) -> void:
	position = at
	velocity = Vector3.ZERO
	health = MAX_HEALTH
	_set_alive(true)
	($Replica as TandemReplica).teleport()


func _set_alive(alive: bool) -> void:
	can_move = alive
	for hitbox: TandemHitbox3D in [$BodyHitbox, $HeadHitbox]:
		hitbox.collision_layer = 1 if alive else 0
