extends RefCounted
## A game in another Godot, on one of the network's machines, whose session the test works.

const Machine := preload("machine.gd")

var process: GodotProcess
## Its peer id, once a test has seen it join.
var id := 0

var _questions := 0


## [param properties] are those of its session, and [param settings] override its project's.
func _init(machine: Machine, properties := {}, settings := {}):
	process = machine.launch("res://suites/internet/friend_process.gd", properties, settings)


## Calls a method of friend_process.gd, or else of its session, and returns the result.
func ask(method: StringName, ...arguments: Array) -> Variant:
	_questions += 1
	process.post("question %d" % _questions, [method, arguments])
	return await process.receive("answer %d" % _questions)


## Ends the game without leaving its room first.
func quit():
	process.post("quit")
	await process.result()
