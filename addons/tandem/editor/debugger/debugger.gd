@tool
extends EditorDebuggerPlugin
## The editor's end of the line to [code]stats/probe.gd[/code] in each running game.

## A game has its first scene, and takes messages.
signal game_started(id: int)
signal game_stopped(id: int)
signal game_is_hosting(id: int, address: String, password: String)

const TrafficTab := preload("traffic_tab.gd")

var _tabs: Dictionary[int, TrafficTab] = {}


func send(id: int, message: String, arguments: Array) -> void:
	if get_session(id).is_active():
		get_session(id).send_message("tandem:" + message, arguments)


## [param link] is the latency, the jitter and the loss.
func simulate(id: int, link: Array) -> void:
	_tabs[id].link.values = link
	send(id, "simulate", link)


func _setup_session(id: int) -> void:
	var tab := TrafficTab.new()
	_tabs[id] = tab
	tab.requested.connect(func(message: String, data: Array) -> void: send(id, message, data))
	get_session(id).add_session_tab(tab)
	get_session(id).stopped.connect(_on_stopped.bind(id))


func _has_capture(prefix: String) -> bool:
	return prefix == "tandem"


func _capture(message: String, data: Array, id: int) -> bool:
	match message:
		"tandem:hello":
			_tabs[id].begin()
			game_started.emit(id)
		"tandem:sample":
			_tabs[id].show_sample(data[0])
		"tandem:hosting":
			game_is_hosting.emit(id, data[0], data[1])
		_:
			return false
	return true


func _on_stopped(id: int) -> void:
	if is_instance_valid(_tabs[id]):
		_tabs[id].end()
	game_stopped.emit(id)
