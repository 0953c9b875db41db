extends Node3D
## What the forged packets are aimed at.

var health := 100
var anything = []
var unlisted := 0
## Each call that ran here: the method, the sender and the argument.
var calls := []

@rpc("any_peer")
func by_anyone(value):
	note(value, "by_anyone")


@rpc("authority")
func by_authority(value):
	note(value, "by_authority")


@rpc("any_peer")
func by_owner(value):
	note(value, "by_owner")


func note(value, method := "note"):
	calls.append([method, multiplayer.get_remote_sender_id(), value])
