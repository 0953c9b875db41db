extends Node
## A level that writes down when it took itself for the server's.

var served: Array[String] = []


func _enter_tree():
	_note("enter")


func _exit_tree():
	_note("exit")


func _physics_process(_delta):
	_note("tick")


@rpc("any_peer", "call_local", "reliable")
func save():
	served.append("save")


func _note(moment: String):
	if (multiplayer.is_server() or is_multiplayer_authority()) and moment not in served:
		served.append(moment)
