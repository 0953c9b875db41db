extends BenchFeature
## The server changes a player's data `count` times in each tick. Stock Godot has an RPC for that.

var _data := {}


func _init() -> void:
	in_room = true


func act(tick: int) -> void:
	var own_session := session if is_tandem else null
	for i in count if is_server else 0:
		if is_tandem:
			own_session.set_player_data(1, "score%d" % i, tick)
		else:
			_set_data.rpc("score%d" % i, tick)


func is_done() -> bool:
	var data: Dictionary = session.get_player(1).data if is_tandem else _data
	return data.get("score%d" % (count - 1)) == ticks - 1


@rpc("authority", "call_local", "reliable")
func _set_data(key: String, value: int) -> void:
	_data[key] = value
