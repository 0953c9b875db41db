# gdlint: disable=function-name
extends Object
## Stands in for GodotSteam's singleton, and for the Steam client behind it.
##
## Its public members are GodotSteam's, and are held to godot_steam.txt. Lobbies live in a
## service.gd, which it reaches by TCP. Messages go straight to the other's UDP port on loopback.

signal join_requested(lobby_id: int, steam_id: int)
signal lobby_created(connect: int, lobby_id: int)
signal lobby_joined(lobby: int, permissions: int, locked: bool, response: int)
signal lobby_kicked(lobby_id: int, admin_id: int, due_to_disconnect: int)
signal lobby_match_list(lobbies: Array)
signal network_messages_session_request(remote_steam_id: int)

const LOOPBACK := "127.0.0.1"
## An account is this plus its port.
const FIRST_ACCOUNT := 76561197960265728
const RESULT_OK := 1
const UNRELIABLE_NO_NAGLE_AUTO_RESTART := 33

## For tests: whether a Steam client runs, and what sending returns in place of success.
var is_running := true
var refusal := 0
## For tests: what it has seen.
var account := 0
var config := {}
var largest_message := 0
var refused_messages := 0
var messages_from_threads := 0

var _has_started := false
var _is_online := true
var _service := StreamPeerTCP.new()
## What is known of each lobby, and those that this user is in.
var _lobbies := {}
var _inside := {}
var _filters := {}
var _is_worldwide := false
## As in GodotSteam, only the newest request of each of two kinds is answered.
var _newest := {lobby_created = 0, lobby_match_list = 0}
## Guards the rest.
var _lock := Mutex.new()
var _socket := PacketPeerUDP.new()
var _accepted := {}
var _callers := {}
var _arrived := []


func _init(service_port: int) -> void:
	_socket.bind(0, LOOPBACK, 4 << 20)
	account = FIRST_ACCOUNT + _socket.get_local_port()
	_service.connect_to_host(LOOPBACK, service_port)
	while _service.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		_service.poll()
	_service.set_no_delay(true)
	_service.put_var(account)


func steamInitEx(app_id: int = 0, embed_callbacks: bool = false) -> Dictionary:
	assert(app_id in [0, 480] and not embed_callbacks)
	_has_started = is_running
	return {"status": 0 if is_running else 2, "verbal": "" if is_running else "No Steam client."}


func get_current_steam_id() -> int:
	return account if _has_started else 0


func getSteamID() -> int:
	return account if _is_usable() else 0


func loggedOn() -> bool:
	return _is_usable() and _is_online


func run_callbacks() -> void:
	if not _has_started:
		return
	_service.poll()
	while _service.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		if _service.get_available_bytes() == 0:
			break
		var news: Array = _service.get_var()
		callv("_on_" + news[0], news.slice(1))
	_lock.lock()
	_read_socket()
	var callers := _callers.keys().filter(func(caller): return not _callers[caller])
	_callers.merge(_set_of(callers), true)
	_lock.unlock()
	for caller in callers:
		network_messages_session_request.emit(caller)


func initRelayNetworkAccess() -> void:
	_is_usable()


func setGlobalConfigValueInt32(config: int, value: int) -> bool:
	self.config[config] = value
	return _is_usable()


func createLobby(lobby_type: int, max_members: int = 2) -> void:
	_newest.lobby_created += 1
	_ask(["create", _newest.lobby_created, lobby_type, max_members])


func joinLobby(steam_lobby_id: int) -> void:
	_ask(["join", steam_lobby_id])


func leaveLobby(steam_lobby_id: int) -> void:
	_inside.erase(steam_lobby_id)
	_ask(["leave", steam_lobby_id])


func getLobbyOwner(steam_lobby_id: int) -> int:
	return _lobbies[steam_lobby_id].owner if _is_inside(steam_lobby_id) else 0


func getNumLobbyMembers(steam_lobby_id: int) -> int:
	return _lobbies[steam_lobby_id].members.size() if _is_inside(steam_lobby_id) else 0


func getLobbyMemberByIndex(steam_lobby_id: int, member: int) -> int:
	return _lobbies[steam_lobby_id].members[member] if _is_inside(steam_lobby_id) else 0


func getLobbyData(steam_lobby_id: int, key: String) -> String:
	var is_known := _is_usable() and steam_lobby_id in _lobbies
	return _lobbies[steam_lobby_id].data.get(key, "") if is_known else ""


func setLobbyData(steam_lobby_id: int, key: String, value: String) -> bool:
	var is_owner := getLobbyOwner(steam_lobby_id) == account
	if is_owner:
		_lobbies[steam_lobby_id].data[key] = value
		_ask(["write", steam_lobby_id, key, value])
	return is_owner


func setLobbyOwner(steam_lobby_id: int, steam_id_new_owner: int) -> bool:
	return _change(steam_lobby_id, "owner", steam_id_new_owner)


func setLobbyType(steam_lobby_id: int, lobby_type: int) -> bool:
	return _change(steam_lobby_id, "type", lobby_type)


func setLobbyMemberLimit(steam_lobby_id: int, max_members: int) -> bool:
	return _change(steam_lobby_id, "limit", max_members)


func addRequestLobbyListStringFilter(
	key_to_match: String, value_to_match: String, comparison_type: int
) -> void:
	assert(comparison_type == 0, "Only equality is imitated.")
	_filters[key_to_match] = value_to_match


func addRequestLobbyListDistanceFilter(distance_filter: int) -> void:
	_is_worldwide = distance_filter == 3


func requestLobbyList() -> void:
	_newest.lobby_match_list += 1
	_ask(["list", _newest.lobby_match_list, _filters, _is_worldwide])
	_filters = {}
	_is_worldwide = false


func activateGameOverlayInviteDialog(steam_id: int) -> void:
	_ask(["invite", steam_id])


func acceptSessionWithUser(remote_steam_id: int) -> bool:
	_lock.lock()
	var is_waiting := _is_usable() and _callers.erase(remote_steam_id)
	if is_waiting:
		_accepted[remote_steam_id] = true
	_lock.unlock()
	return is_waiting or remote_steam_id in _accepted


func sendMessageToUser(
	remote_steam_id: int, data: PackedByteArray, flags: int, channel: int
) -> int:
	assert(flags == UNRELIABLE_NO_NAGLE_AUTO_RESTART, "Only these flags are imitated.")
	_lock.lock()
	var result := refusal if refusal else RESULT_OK
	_accepted[remote_steam_id] = true
	largest_message = maxi(largest_message, data.size())
	messages_from_threads += int(not Thread.is_main_thread())
	if result == RESULT_OK:
		_socket.set_dest_address(LOOPBACK, remote_steam_id - FIRST_ACCOUNT)
		_socket.put_var([channel, data])
	else:
		refused_messages += 1
	_lock.unlock()
	return result


func receiveMessagesOnChannel(channel: int, max_messages: int) -> Array:
	var taken := []
	var left := []
	_lock.lock()
	_read_socket()
	for message in _arrived:
		var is_due: bool = message["channel"] == channel and message["identity"] in _accepted
		(taken if is_due and taken.size() < max_messages else left).append(message)
	_arrived = left
	_lock.unlock()
	return taken


func _read_socket() -> void:
	while _socket.get_available_packet_count() > 0:
		var packet: Array = _socket.get_var()
		var sender := FIRST_ACCOUNT + _socket.get_packet_port()
		if sender not in _accepted:
			_callers.get_or_add(sender, false)
		var message := {"payload": packet[1], "size": packet[1].size(), "identity": sender}
		message.merge({"channel": packet[0], "time_received": Time.get_ticks_usec(), "flags": 0})
		for key in ["connection", "message_number", "receiver_user_data", "sender_user_data"]:
			message[key] = 0
		_arrived.append(message)


## GodotSteam logs an error too if Steam is not started. Only its messages are safe on a thread.
func _is_usable() -> bool:
	if not _has_started or not Thread.is_main_thread():
		push_error("Steam was called before it was started, or from a thread.")
	return _has_started


func _is_inside(lobby: int) -> bool:
	return _is_usable() and lobby in _inside


func _ask(request: Array) -> void:
	if _is_usable() and _service.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_service.put_var(request)


func _change(lobby: int, field: String, value: int) -> bool:
	_ask(["change", lobby, field, value])
	return getLobbyOwner(lobby) == account


func _set_of(items: Array) -> Dictionary:
	var result := {}
	for item in items:
		result[item] = true
	return result


func _on_lobby(id: int, lobby: Dictionary) -> void:
	_lobbies[id] = lobby


func _on_created(request: int, id: int) -> void:
	_inside[id] = true
	if request == _newest.lobby_created:
		lobby_created.emit(RESULT_OK, id)
	_on_entered(id, RESULT_OK)


func _on_entered(id: int, response: int) -> void:
	if response == RESULT_OK:
		_inside[id] = true
	lobby_joined.emit(id, 0, false, response)


func _on_listed(request: int, ids: Array) -> void:
	if request == _newest.lobby_match_list:
		lobby_match_list.emit(ids)


func _on_invited(id: int, friend: int) -> void:
	join_requested.emit(id, friend)


func _on_online(is_online: bool) -> void:
	_is_online = is_online
	if not is_online:
		for id in _inside.keys():
			_inside.erase(id)
			lobby_kicked.emit(id, id, 1)
