extends "page.gd"
## The first page: the rooms that were found, a code or an address to join, and a room to create.

signal host_requested(port: int, max_players: int)
## [param attempt] takes a password, starts joining, and returns an Error.
signal join_requested(attempt: Callable, needs_password: bool)

const Reasons := preload("reasons.gd")
const RoomRow := preload("room_row.gd")
const ROOM_ROW := preload("room_row.tscn")

## By where the room is, so that a row keeps the focus while others come and go.
var _rows: Dictionary[String, RoomRow] = {}

@onready var _address: LineEdit = %Address
@onready var _room_name: LineEdit = %RoomName
@onready var _password: LineEdit = %Password
@onready var _max_players: SpinBox = %MaxPlayers
@onready var _port: SpinBox = %Port
@onready var _listed: CheckBox = %Listed


func follow(session: TandemSession) -> void:
	_session = session
	session.rooms_changed.connect(_refresh_soon)
	session.relay_failed.connect(_refresh_soon.unbind(1))
	visibility_changed.connect(_refresh_soon)
	_address.text_submitted.connect(_join_address.unbind(1))
	_listed.toggled.connect(session.set_listed)
	(%Join as Button).pressed.connect(_join_address)
	(%Create as Button).pressed.connect(_create)


func read_settings() -> void:
	_room_name.text = _session.room_name
	_password.text = _session.password
	_read_limit()
	_max_players.value = _session.max_players
	_port.value = _session.default_port
	_show_ways()


func take_focus() -> void:
	if _is_browser():
		_address.grab_focus()
		_address.edit()
	else:
		(%Create as Button).grab_focus()


## A browser can ask only a relay for rooms.
func can_search() -> bool:
	return _has_relay() or not _is_browser()


func _is_browser() -> bool:
	return OS.has_feature("web") or _session.act_as_browser


func _has_relay() -> bool:
	return not _session.relay_url.strip_edges().is_empty()


## A room that was to be as large as the game allows stays so when the game changes that.
func _read_limit() -> void:
	if _max_players.max_value != _session.max_players:
		var is_largest := _max_players.value == _max_players.max_value
		_max_players.max_value = _session.max_players
		if is_largest:
			_max_players.value = _session.max_players


func _show_ways() -> void:
	($Host as Control).visible = not _is_browser()
	(%Rooms.get_parent() as Control).visible = can_search()
	($Find as Control).size_flags_vertical = SIZE_EXPAND_FILL if can_search() else SIZE_SHRINK_BEGIN
	var uses_relay := _has_relay() and _session.transport != TandemSession.TRANSPORT_STEAM
	var searching: Label = %Searching
	searching.text = "Looking for rooms…" if uses_relay else "Looking for rooms on your network…"
	if _has_relay():
		_address.placeholder_text = "Join code or address"
	elif _is_browser():
		_address.placeholder_text = "Address of a server"
	else:
		_address.placeholder_text = "Address, such as 192.168.1.20"
	_listed.visible = uses_relay and not _session.lan_only
	_listed.set_pressed_no_signal(_session.listed)
	var problem: Label = %RelayProblem
	var reason := Reasons.translate(TandemSession.find_reason(_session.get_relay_error()), self)
	problem.visible = not reason.is_empty()
	problem.text = tr("Rooms on the internet are not shown.") + " " + reason


func _refresh() -> void:
	_read_limit()
	_show_ways()
	var gone := _rows.duplicate()
	for room in _session.get_rooms():
		var key := str([room.address, room.port, room.lobby_id])
		if key not in _rows:
			_rows[key] = _add_row(room.internet)
		_rows[key].show_room(room)
		gone.erase(key)
	for key: String in gone:
		if _rows[key].has_focus():
			take_focus()
		_rows[key].free()
		_rows.erase(key)
	(%Searching as Label).visible = _rows.is_empty() and _session.is_searching()


## A new local room goes after the other local ones, where a long list does not bury it.
func _add_row(is_on_internet: bool) -> RoomRow:
	var row: RoomRow = ROOM_ROW.instantiate()
	row.chosen.connect(_join_room)
	%Rooms.add_child(row)
	if not is_on_internet:
		var is_local := func(other: RoomRow) -> bool: return other.is_local()
		%Rooms.move_child(row, _rows.values().filter(is_local).size())
	return row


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
