extends Node
## Steam's servers, as Valve's headers describe them, for every imitation.gd of a test.

enum Response { SUCCESS = 1, DOES_NOT_EXIST, NOT_ALLOWED, FULL }

const FIRST_LOBBY := 109775240917000000
const FRIENDS_ONLY := 1
const PUBLIC := 2
const LONGEST_LIST := 50

## By id, each with `owner`, `members`, `type`, `limit` and `data`.
var lobbies := {}
## These may enter any lobby for friends, and accept every invitation.
var friends := []
## While it is set, requests wait.
var is_slow := false
## While it is set, a list is an empty one.
var lists_nothing := false
## The names of the requests that have come.
var requests := []

var _listener := TCPServer.new()
var _strangers: Array[StreamPeerTCP] = []
var _users := {}
var _waiting := []
var _made := 0


func _init() -> void:
	_listener.listen(0, "127.0.0.1")


func _process(_delta: float) -> void:
	while _listener.is_connection_available():
		_strangers.append(_listener.take_connection())
	for stranger in _strangers.filter(_has_spoken):
		_strangers.erase(stranger)
		stranger.set_no_delay(true)
		_users[stranger.get_var()] = stranger
	for account in _users:
		while _has_spoken(_users[account]):
			var request: Array = _users[account].get_var()
			requests.append(request[0])
			_waiting.append(Callable(self, "_" + request[0]).bindv([account] + request.slice(1)))
	while _waiting and not is_slow:
		_waiting.pop_front().call()


func get_port() -> int:
	return _listener.get_local_port()


func members(id: int) -> Array:
	return lobbies[id].members if id in lobbies else []


func add_lobby(account: int, type: int, limit: int, data := {}) -> int:
	_made += 1
	var id := FIRST_LOBBY + _made
	lobbies[id] = {owner = account, members = [account], type = type, limit = limit, data = data}
	_share(id)
	return id


## A user who loses the servers is taken out of every lobby. Messages between users go on.
func set_online(account: int, is_online: bool) -> void:
	_tell(account, ["online", is_online])
	if not is_online:
		for id in lobbies.keys():
			_leave(account, id)


func _has_spoken(user: StreamPeerTCP) -> bool:
	user.poll()
	return user.get_status() == StreamPeerTCP.STATUS_CONNECTED and user.get_available_bytes() > 0


func _tell(account: int, news: Array) -> void:
	if account in _users and _users[account].get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_users[account].put_var(news)


func _share(id: int) -> void:
	for member in lobbies[id].members:
		_tell(member, ["lobby", id, lobbies[id]])


func _create(account: int, request: int, type: int, limit: int) -> void:
	_tell(account, ["created", request, add_lobby(account, type, limit)])


func _join(account: int, id: int) -> void:
	var response := Response.SUCCESS
	if id not in lobbies:
		response = Response.DOES_NOT_EXIST
	elif account in members(id):
		pass
	elif lobbies[id].type == FRIENDS_ONLY and account not in friends:
		response = Response.NOT_ALLOWED
	elif members(id).size() >= lobbies[id].limit:
		response = Response.FULL
	else:
		members(id).append(account)
		_share(id)
	_tell(account, ["entered", id, response])


func _leave(account: int, id: int) -> void:
	members(id).erase(account)
	if members(id).is_empty():
		lobbies.erase(id)
		return
	if lobbies[id].owner == account:
		lobbies[id].owner = members(id)[0]
	_share(id)


func _write(account: int, id: int, key: String, value: String) -> void:
	if id in lobbies:
		_change(account, id, "data", lobbies[id].data.merged({key: value}, true))


func _change(account: int, id: int, field: String, value: Variant) -> void:
	var is_owner: bool = id in lobbies and lobbies[id].owner == account
	if is_owner and (field != "owner" or value in members(id)):
		lobbies[id][field] = value
		_share(id)


## Every lobby is far away.
func _list(account: int, request: int, filters: Dictionary, is_worldwide: bool) -> void:
	var ids := []
	for id in lobbies if is_worldwide and not lists_nothing else {}:
		var lobby: Dictionary = lobbies[id]
		var fits: bool = lobby.type == PUBLIC and lobby.data.merged(filters, true) == lobby.data
		if fits and ids.size() < LONGEST_LIST:
			ids.append(id)
			_tell(account, ["lobby", id, lobby])
	_tell(account, ["listed", request, ids])


func _invite(account: int, id: int) -> void:
	for friend in friends:
		if friend != account:
			_tell(friend, ["invited", id, account])
