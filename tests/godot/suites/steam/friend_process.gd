extends "steam_case.gd"
## Another player's game. It carries out numbered orders, and posts its state when that changes.

var _heard := []


func run(arguments):
	sign_in(arguments.service, arguments.properties)
	steam.steamInitEx(480)
	api(session).peer_packet.connect(func(_from, bytes): _heard.append(hash(bytes)))
	var done := 0
	var posted := {}
	while not parent.has("quit"):
		if parent.has("order %d" % done):
			var order: Array = await parent.receive("order %d" % done)
			(self if has_method(order[0]) else session).callv(order[0], order.slice(1))
			done += 1
		var state := _state()
		if state != posted:
			posted = state
			parent.post("state", state)
		await frames(1)


func show_lobby():
	branch_of(session).add_child(TandemLobby.new())


func send(bytes: PackedByteArray):
	api(session).send_bytes(bytes)


## A game that ends leaves no time for clearing up, so its API outlives this test.
func quit_after_sending(bytes: PackedByteArray):
	get_tree().set_meta("api", api(session))
	send(bytes)
	get_tree().quit()


func _state() -> Dictionary:
	return {
		account = steam.account,
		story = story(session).duplicate(),
		lobby = session.get_lobby_id(),
		rooms = session.get_rooms(),
		buoys = buoys().map(func(buoy): return buoy.position.snappedf(0.1)),
		heard = _heard.duplicate(),
	}
