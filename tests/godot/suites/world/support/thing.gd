class_name Thing
extends Node3D
## A replicated node that notes what happens to it.

var health := 100
var anything
var secret := ""
var blend := 0.0
var aim := Vector3.ZERO
var items: Array[int] = []
var unlisted := 0
var step := Vector3.ZERO

var at_ready := {}
var calls := []


func _ready() -> void:
	var world: TandemWorld = multiplayer.world
	at_ready = {
		owner = world.get_owner_peer(self),
		id = world.get_net_id(self),
		health = health,
		position = position,
		unlisted = unlisted,
		authority = get_multiplayer_authority(),
	}


func _physics_process(_delta: float) -> void:
	position += step


@rpc("any_peer")
func by_anyone(value) -> void:
	calls.append([multiplayer.get_remote_sender_id(), value])


@rpc("authority", "call_local")
func by_authority(value) -> void:
	calls.append([multiplayer.get_remote_sender_id(), value])


@rpc("any_peer", "unreliable_ordered")
func in_passing(value) -> void:
	calls.append([multiplayer.get_remote_sender_id(), value])
