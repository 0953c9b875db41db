extends TestCase
## The other end of friend.gd. It sends back all bytes that it is sent.

var _session: TandemSession
var _story := []


func run(properties: Dictionary):
	Engine.max_fps = 60
	_session = TandemMultiplayer.of(self).session
	for key in properties:
		_session.set(key, properties[key])
	_session.joined.connect(_note.bind("joined").unbind(1))
	_session.rejected.connect(_note_reason.bind("rejected"))
	_session.left.connect(_note_reason.bind("left"))
	multiplayer.peer_packet.connect(_echo)
	var questions := 1
	while not parent.has("quit"):
		await frames(1)
		if parent.has("question %d" % questions):
			var question: Array = await parent.receive("question %d" % questions)
			var subject: Object = self if has_method(question[0]) else _session
			parent.post("answer %d" % questions, await subject.callv(question[0], question[1]))
			questions += 1


## Tries to join. The verdict is "joined", or "rejected" and the reason's code.
func knock(where: String, patience := 30.0) -> Dictionary:
	ProjectSettings.set_setting("tandem/connect_timeout_seconds", patience)
	_session.leave()
	_story.clear()
	var started := Time.get_ticks_msec()
	assert_eq(_session.join(where), OK)
	await until(func(): return not _story.is_empty(), 50.0)
	return {
		verdict = _story[0],
		msec = Time.get_ticks_msec() - started,
		id = multiplayer.get_unique_id()
	}


## Hosts, and returns the public address once the router has answered.
func host_with_open_port() -> String:
	_session.open_port = true
	assert_eq(_session.host(), OK)
	await until(func(): return not _session.is_opening_port())
	return _session.get_public_address()


func wait_until_offline():
	await until(_session.is_local)


func find_room() -> Dictionary:
	_session.begin_search()
	await until(_session.get_rooms)
	return _session.get_rooms()[0]


## Each joined, rejected and left since the last knock.
func story() -> Array:
	return _story


func _note(event: String):
	_story.append(event)


func _note_reason(_reason: int, _detail: String, event: String):
	_note("%s %s" % [event, _session.get_last_reason().code])


func _echo(peer: int, bytes: PackedByteArray):
	multiplayer.send_bytes(bytes, peer)
