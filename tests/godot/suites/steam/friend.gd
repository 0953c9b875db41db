extends Node
## The test's end of a friend_process.gd.

var process: GodotProcess
## What the process last said of itself.
var state := {}

var _orders := 0


func _process(_delta: float) -> void:
	if process.has("state"):
		state = await process.receive("state")


## Calls a method of the process's script, or else of its session.
func order(...call: Array) -> void:
	process.post("order %d" % _orders, call)
	_orders += 1
