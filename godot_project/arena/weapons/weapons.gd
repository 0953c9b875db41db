class_name Weapons
extends Node3D
## A player's hitscan gun and rocket launcher. It sits at the eye, and points where the player aims.

## On the shooter, when the server has counted a hit.
signal hit_confirmed(head_shot: bool)

const ROCKET := preload("res://arena/weapons/rocket.tscn")
const GUN_TICKS := 15
const ROCKET_TICKS := 120
const BODY_DAMAGE := 15
const HEAD_DAMAGE := 45

# Ticks until each can fire again. The TandemPredictor lists these, so a replay rewinds them.
var gun_cooldown := 0
var rocket_cooldown := 0

@onready var player: Player = get_parent()
@onready var predictor: TandemPredictor = $"../Predictor"
@onready var ray: TandemRayCast3D = $Ray


func _ready() -> void:
	predictor.event.connect(_on_event)


## Part of the player's tick, so it may be replayed: effects go through events, which fire once.
func tick(input: ArenaInput) -> void:
	rotation.x = input.pitch
	gun_cooldown = maxi(gun_cooldown - 1, 0)
	rocket_cooldown = maxi(rocket_cooldown - 1, 0)
	if input.fire and gun_cooldown == 0:
		gun_cooldown = GUN_TICKS
		predictor.emit_event("shot")
		if multiplayer.is_server():
			_judge_shot()
	if input.rocket and rocket_cooldown == 0:
		rocket_cooldown = ROCKET_TICKS
		var shooter := player.api.world.get_net_id(player)
		predictor.spawn(ROCKET, global_transform, {shooter_id = shooter})


## The ray meets the other players where the shooter saw them.
func _judge_shot() -> void:
	var hit := ray.cast()
	var victim := hit.get("collider") as Player
	if victim:
		var head_shot: bool = hit.hitbox == victim.get_node("HeadHitbox")
		victim.hurt(HEAD_DAMAGE if head_shot else BODY_DAMAGE, player)
		_confirm_hit.rpc_id(player.api.world.get_owner_peer(player), head_shot)
	if not player.is_bot:
		player.arena.rewind_view.report_shot(player)


@rpc("authority", "call_local", "reliable")
func _confirm_hit(head_shot: bool) -> void:
	hit_confirmed.emit(head_shot)


func _on_event(event: String, _arguments: Array) -> void:
	if event != "shot":
		return
	rotation.x = player.pitch
	var end := to_global(ray.target_position)
	var query := PhysicsRayQueryParameters3D.create(global_position, end)
	query.exclude = [player.get_rid()]
	end = get_world_3d().direct_space_state.intersect_ray(query).get("position", end)
	var avatar: Avatar = player.get_node("Avatar")
	player.arena.effects.tracer(avatar.muzzle.global_position, end, avatar.colour)
