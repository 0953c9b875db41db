extends BenchFeature
## Everyone goes from one level of `count` replicated nodes to another. With stock Godot an RPC has
## the client load it, and the server loads it when the client says that it has.

const LEVEL := "res://features/scenes/level.tscn"

var _loads: int = 0


func _init() -> void:
	in_room = true


func prepare() -> void:
	if is_tandem:
		session.scene_loaded.connect(func(_path: String) -> void: _loads += 1)


func populate() -> void:
	act(0)


func is_prepared() -> bool:
	return _has_level(1)


func act(_tick: int) -> void:
	if is_server and is_tandem:
		session.change_scene(LEVEL)
	elif is_server:
		_unload()
		_load.rpc()


func is_done() -> bool:
	return _has_level(2)


func _has_level(loads: int) -> bool:
	return _loads == loads and has_arrived(get_node("Level/Block%d" % (count - 1)))


func _unload() -> void:
	if has_node(^"Level"):
		get_node(^"Level").free()


@rpc("any_peer", "call_remote", "reliable")
func _load() -> void:
	_unload()
	add_child((load(LEVEL) as PackedScene).instantiate())
	_loads += 1
	if not is_server:
		_load.rpc()
