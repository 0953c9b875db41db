extends Node
## Answers each call with the same value, on the same channel and in the same mode.

var answers := []


func _init():
	name = "Echo"


@rpc("any_peer", "reliable")
func ask(value):
	answer.rpc_id(multiplayer.get_remote_sender_id(), value)


@rpc("any_peer", "unreliable_ordered", "call_remote", 3)
func ask_lightly(value):
	answer_lightly.rpc_id(multiplayer.get_remote_sender_id(), value)


@rpc("any_peer", "reliable")
func answer(value):
	answers.append(value)


@rpc("any_peer", "unreliable", "call_remote", 2)
func answer_lightly(value):
	answers.append(value)
