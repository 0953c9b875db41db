## The session's `max_players` is what the game is built for. A player may host a smaller room, and
## that choice lasts only as long as the room.

static func host(session: TandemSession, port: int, max_players: int) -> Error:
	var limit := session.max_players
	session.max_players = mini(max_players, limit)
	# By its id, or the session would keep itself alive. The lobby may be long gone by then.
	var restore := _restore.bind(session.get_instance_id(), session.max_players, limit)
	session.left.connect(restore.unbind(2), CONNECT_ONE_SHOT)
	var error := session.host(port)
	if error != OK:
		session.left.disconnect(restore.unbind(2))
		restore.call()
	return error


static func _restore(session_id: int, chosen: int, limit: int) -> void:
	var session: TandemSession = instance_from_id(session_id)
	if session.max_players == chosen:
		session.max_players = limit
