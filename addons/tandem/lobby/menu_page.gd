extends "page.gd"
## The first page: the rooms that were found, an address to join, and a room to create.

signal host_requested(port: int, max_players: int)
## [param attempt] takes a password, starts joining, and returns an Error.
signal join_requested(attempt: Callable, needs_password: bool)

const RoomRow := preload("room_row.gd")
const ROOM_ROW := preload("room_row.tscn")

## By where the room is, so that a row keeps the focus while others come and go.
var _rows: Dictionary[String, RoomRow] = {}

@onready var _address: LineEdit = %Address
@onready var _room_name: LineEdit = %RoomName
@onready var _password: LineEdit = %Password
@onready var _max_players: SpinBox = %MaxPlayers
@onready var _port: SpinBox = %Port


func follow(session: TandemSession) -> void:
	_session = session
	session.rooms_changed.connect(_refresh_soon)
	visibility_changed.connect(_refresh_soon)
	_address.text_submitted.connect(_join_address.unbind(1))
	(%Join as Button).pressed.connect(_join_address)
	(%Create as Button).pressed.connect(_create)


func read_settings() -> void:
	_room_name.text = _session.room_name
	_password.text = _session.password
	_read_limit()
	_max_players.value = _session.max_players
	_port.value = _session.default_port


func take_focus() -> void:
	(%Create as Button).grab_focus()


## A room that was to be as large as the game allows stays so when the game changes that.
func _read_limit() -> void:
	if _max_players.max_value != _session.max_players:
		var is_largest := _max_players.value == _max_players.max_value
		_max_players.max_value = _session.max_players
		if is_largest:
			_max_players.value = _session.max_players


func _refresh() -> void:
	_read_limit()
	var gone := _rows.duplicate()
	for room in _session.get_rooms():
		var key := str([room.address, room.port, room.lobby_id])
		if key not in _rows:
			_rows[key] = ROOM_ROW.instantiate()
			_rows[key].chosen.connect(_join_room)
			%Rooms.add_child(_rows[key])
		_rows[key].show_room(room)
		gone.erase(key)
	for key: String in gone:
		if _rows[key].has_focus():
			take_focus()
		_rows[key].free()
		_rows.erase(key)
	(%Searching as Label).visible = _rows.is_empty() and _session.is_searching()


func _join_room(room: Dictionary) -> void:
	var attempt := func(password: String) -> Error: return _session.join_room(room, password)
	join_requested.emit(attempt, room.has_password)


func _join_address() -> void:
	var address := _address.text
	var attempt := func(password: String) -> Error: return _session.join(address, password)
	join_requested.emit(attempt, false)


func _create() -> void:
	_session.room_name = _room_name.text
	_session.password = _password.text
	_read_limit()
	host_requested.emit(int(_port.value), int(_max_players.value))
