class_name WorldPlayer
extends Node
## A player's side of the example world, without its screen. It signs in, and does so again, at
## the next server if need be, whenever its avatar is lost.

## Plain text for the player.
signal told(text: String)

const RETRY_SECONDS := 2.0
const PASSING_TROUBLES: Array[int] = [
	TandemClientRepository.DISCONNECT_TIMEOUT,
	TandemClientRepository.DISCONNECT_UNREACHABLE,
	TandemClientRepository.DISCONNECT_SERVER_SHUTDOWN,
	TandemClientRepository.DISCONNECT_REFUSED,
]

var servers: PackedStringArray = []
var repository := TandemClientRepository.new()
## Null while signed out.
var avatar: WorldAvatar

var _credentials: Array[String] = []
var _calls := 0
var _is_calling := false
var _login: WorldLogin
var _interest := 0
var _retry := Timer.new()


func _init() -> void:
	repository.schema = load(WorldRules.SCHEMA_PATH)
	repository.connected.connect(_on_connected)
	repository.disconnected.connect(_on_disconnected)
	repository.owner_view_entered.connect(_on_avatar_entered)
	repository.owner_view_left.connect(_on_avatar_left)
	add_child(repository)
	_retry.timeout.connect(_try)
	add_child(_retry)


func sign_in(player_name: String, password: String) -> void:
	var size := player_name.to_utf8_buffer().size()
	if size < 1 or size > 24 or not password or password.to_utf8_buffer().size() > 128:
		told.emit("A name takes 1 to 24 bytes, and a password 1 to 128.")
		return
	_credentials = [player_name, password]
	told.emit("Signing in...")
	_retry.start(RETRY_SECONDS)
	_try()


## Asks the AI to attack the nearest avatar.
func attack() -> void:
	var nearest := 0
	var least := INF
	for other: TandemObject in repository.get_objects():
		if other is WorldAvatar and other != avatar:
			var distance: float = other.body.position.distance_to(avatar.body.position)
			if distance < least:
				least = distance
				nearest = other.object_id
	avatar.send_update("requestAttack", [nearest])


func _try() -> void:
	if avatar:
		return
	if _login:
		_login.send_update("signIn", _credentials)
	elif not _is_calling:
		_is_calling = repository.connect_to_server(servers[_calls % servers.size()]) == OK
		_calls += 1


func _on_connected() -> void:
	_login = repository.get_global_object("WorldLogin", WorldRules.LOGIN_ID)
	_login.was_refused.connect(_give_up)
	_try()


func _on_disconnected(reason: int, detail: String) -> void:
	_is_calling = false
	_login = null
	_interest = 0
	if reason in PASSING_TROUBLES:
		told.emit(detail + " Trying again...")
	else:
		_give_up(detail)


func _give_up(reason: String) -> void:
	_retry.stop()
	told.emit(reason)


func _on_avatar_entered(view: WorldAvatarOV) -> void:
	avatar = repository.get_object(view.object_id)
	view.told.connect(told.emit)
	if _interest == 0:
		_interest = repository.add_interest(0, [WorldRules.DISTRICT_ZONE])
	told.emit("Walk with the arrow keys, and attack with the space bar.")


func _on_avatar_left(_view: TandemObject) -> void:
	avatar = null
	told.emit("Your avatar is gone. Signing in again...")
