extends Node
## What the stock spawner and synchronizer work on. It tells the suite of every change.

var always := 0:
	set(value):
		_report("always", always, value)
		always = value
var on_change := "":
	set(value):
		_report("on_change", on_change, value)
		on_change = value
var at_spawn := 0


func _ready():
	_suite().event(self, "ready", [name, always, on_change, at_spawn, get_multiplayer_authority()])


func _exit_tree():
	if not _suite().is_clearing:
		_suite().event(self, "gone", name)


@rpc("any_peer", "reliable")
func poke():
	_suite().event(self, "poked", name)


func _report(property, old, new):
	if is_inside_tree() and is_node_ready() and old != new and not is_multiplayer_authority():
		_suite().event(self, property, new)


func _suite():
	return get_node("/root/Test")
