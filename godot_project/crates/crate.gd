class_name Crate
extends RigidBody2D
## Is simulated by whoever pushed it last, so that pushing feels the same at any ping.

const PUSH_SPEED := 130.0
const REACH := 120.0
const ASK_AGAIN_MSEC := 250

var _next_request_msec := 0

@onready var world := TandemMultiplayer.of(self).world


func _ready() -> void:
	($Replica as TandemReplica).ownership_filter = _may_take


func _process(_delta: float) -> void:
	var pusher := _mover_of(world.get_owner_peer(self))
	($Frame as Line2D).default_color = pusher.get_node("Body").color if pusher else Color.WHITE


## Pushes it if it is ours, and otherwise asks the server for it.
func push(direction: float) -> void:
	if world.is_owner(self):
		linear_velocity.x = direction * PUSH_SPEED
	elif Time.get_ticks_msec() >= _next_request_msec:
		_next_request_msec = Time.get_ticks_msec() + ASK_AGAIN_MSEC
		world.request_ownership(self)


## Runs on the server: a crate goes only to a player who stands by it.
func _may_take(peer: int) -> bool:
	var mover := _mover_of(peer)
	return mover != null and mover.global_position.distance_to(global_position) < REACH


## A TandemPlayerSpawner names each player's node by its peer id.
func _mover_of(peer: int) -> Mover:
	return get_node_or_null("../Movers/%d" % peer)
