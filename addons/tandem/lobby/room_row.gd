extends Button
## A room that a search has found.

signal chosen(room: Dictionary)

var _room: Dictionary


func _pressed() -> void:
	chosen.emit(_room)


func show_room(room: Dictionary) -> void:
	_room = room
	accessibility_name = room.name
	(%RoomName as Label).text = room.name
	(%Locked as Label).visible = room.has_password
	(%Players as Label).text = "%d / %d" % [room.players, room.max_players]
	var ping: Label = %Ping
	if room.internet:
		ping.text = tr("Internet")
	else:
		ping.text = "" if room.ping_ms < 0 else tr("%d ms") % room.ping_ms


func is_local() -> bool:
	return not _room.internet
