extends "page.gd"
## Inside a room: the players, ready and start, and the chat.

signal failed(sentence: String)

const Palette := preload("palette.gd")
const Invitation := preload("invitation.gd")
const PlayerRow := preload("player_row.gd")
const PLAYER_ROW := preload("player_row.tscn")

const MAX_LOG_LINES := 200
const NEWS_OPACITY := 0.55

## By uid, which a player keeps through a rejoin.
var _rows: Dictionary[int, PlayerRow] = {}
## By peer, since the session has forgotten a player by the time that it is reported gone.
var _names: Dictionary[int, String] = {}

@onready var _log: RichTextLabel = %Log
@onready var _line: LineEdit = %Line
@onready var _ready_button: Button = %Ready
@onready var _start_button: Button = %Start


func follow(session: TandemSession) -> void:
	_session = session
	for player in session.get_players():
		_names[player.id] = player.name
	session.joined.connect(_log.clear.unbind(1))
	session.player_joined.connect(_on_player_joined)
	session.player_left.connect(_on_player_left)
	session.player_changed.connect(_on_player_changed)
	session.player_rejoined.connect(_on_player_rejoined)
	session.chat_received.connect(_on_chat)
	for news: Signal in [
		session.join_code_changed, session.relay_failed, session.port_opened, session.port_failed
	]:
		news.connect(_refresh_soon.unbind(1))
	_ready_button.toggled.connect(session.set_ready)
	_start_button.pressed.connect(_start)
	_line.text_submitted.connect(_send.unbind(1))
	(%Send as Button).pressed.connect(_send)
	(%Leave as Button).pressed.connect(session.leave)
	(%Invite as Button).pressed.connect(session.invite_friends)


func take_focus() -> void:
	_refresh()
	(_start_button if _start_button.visible else _ready_button).grab_focus()


func _refresh() -> void:
	var players := _session.get_players()
	var is_host := _session.is_authority()
	var is_away := _session.get_status() == TandemSession.STATUS_CONNECTING
	var own_id := 0 if is_away else multiplayer.get_unique_id()
	var waiting := players.filter(_is_awaited).size()
	var has_host := players.any(func(player: Dictionary) -> bool: return player.id == 1)
	(%RoomName as Label).text = _session.get_current_room_name()
	(%Count as Label).text = (
		"%d / %d" % [players.size(), _session.get_max_clients() + int(has_host)]
	)
	(%Invitation as Invitation).show_session(_session)
	(%Invite as Button).visible = _session.get_lobby_id() != 0
	_start_button.visible = is_host
	_start_button.disabled = waiting > 0
	_ready_button.visible = not is_host
	_ready_button.disabled = is_away
	_ready_button.set_pressed_no_signal(_session.get_player(own_id).get("ready", false))
	_ready_button.text = "Cancel ready" if _ready_button.button_pressed else "Ready"
	var hint: Label = %Hint
	if is_away:
		hint.text = "Reconnecting…"
	elif waiting > 0:
		hint.text = tr_n("Waiting for %d player.", "Waiting for %d players.", waiting) % waiting
	else:
		hint.text = "Everyone is ready." if is_host else "Waiting for the host to start."
	_show_players(players, own_id, is_host)


func _is_awaited(player: Dictionary) -> bool:
	return player.id != 1 and player.connected and not player.ready


func _show_players(players: Array[Dictionary], own_id: int, may_kick: bool) -> void:
	var gone := _rows.duplicate()
	for player in players:
		var uid: int = player.uid
		if uid not in _rows:
			_rows[uid] = PLAYER_ROW.instantiate()
			_rows[uid].kick_requested.connect(_kick)
			%Players.add_child(_rows[uid])
		_rows[uid].show_player(player, player.id == own_id, may_kick)
		gone.erase(uid)
	for uid: int in gone:
		if _rows[uid].kick_button.has_focus():
			_start_button.grab_focus()
		_rows[uid].hide()
		_rows[uid].queue_free()
		_rows.erase(uid)


func _kick(peer: int) -> void:
	if _session.get_player(peer):
		_session.kick(peer)


func _start() -> void:
	if not _session.get_players().any(_is_awaited):
		_session.start_game()


func _send() -> void:
	var line := _line.text.strip_edges()
	if line.is_empty():
		return
	if line.to_utf8_buffer().size() > TandemSession.MAX_CHAT_BYTES:
		failed.emit(tr("That line is too long."))
	elif _session.send_chat(line) != OK:
		failed.emit(tr("That line could not be sent. Try again in a moment."))
	else:
		failed.emit("")
		_line.clear()


func _on_player_joined(peer: int, player_name: String) -> void:
	_refresh_soon()
	_names[peer] = player_name
	_write(player_name, " " + tr("is in the room."), NEWS_OPACITY)


func _on_player_changed(peer: int) -> void:
	_refresh_soon()
	_names[peer] = _session.get_player(peer).get("name", _names.get(peer, ""))


func _on_player_rejoined(peer: int, old_peer: int) -> void:
	_names.erase(old_peer)
	_on_player_changed(peer)


func _on_player_left(peer: int) -> void:
	_refresh_soon()
	_write(_names.get(peer, ""), " " + tr("has left."), NEWS_OPACITY)
	_names.erase(peer)


func _on_chat(peer: int, text: String) -> void:
	_write(_session.get_player(peer).get("name", tr("Server")) + ": ", text, 1.0)


## Uses add_text throughout, so that nothing a player writes is read as markup.
func _write(who: String, what: String, opacity: float) -> void:
	if _log.get_paragraph_count() > MAX_LOG_LINES:
		_log.remove_paragraph(0)
	_log.push_color(Color(Palette.player_name(self), opacity))
	_log.add_text(who)
	_log.pop()
	_log.push_color(Color(_log.get_theme_color(&"default_color"), opacity))
	_log.add_text(what)
	_log.pop()
	_log.newline()
