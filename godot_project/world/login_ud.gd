class_name WorldLoginUD
extends TandemObject
## Checks names and passwords. The first to use a name gets it.

const ROUNDS := 2000
const MAX_FAILURES := 3
## A client's requests that come sooner than this after its last are ignored.
const PAUSE_SECONDS := 1.0

var _crypto := Crypto.new()
var _attempts: Dictionary[int, int] = {}
var _last_request: Dictionary[int, float] = {}

@onready var _ai: TandemAIRepository = get_repository()


func _generated() -> void:
	_ai.client_left.connect(_forget)


func sign_in(player_name: String, password: String) -> void:
	var client := get_sender()
	if _ai.get_network_time() < _last_request.get(client, 0.0) + PAUSE_SECONDS:
		return
	_last_request[client] = _ai.get_network_time()
	if _is_right(player_name, password):
		_ai.send_to_object("WorldKeeper", WorldRules.KEEPER_ID, "admit", [client, player_name])
	else:
		_refuse(client)


func _forget(client: int) -> void:
	_attempts.erase(client)
	_last_request.erase(client)


func _refuse(client: int) -> void:
	_attempts[client] = _attempts.get(client, 0) + 1
	if _attempts[client] < MAX_FAILURES:
		send_update_to(client, "refused", ["That name has another password."])
	else:
		_ai.eject(client, "Too many wrong passwords.")


func _is_right(player_name: String, password: String) -> bool:
	var id := _ai.find_object("WorldAccount", "setPlayerName", [player_name])
	var account: TandemObject
	if id > 0:
		account = _ai.load_object(id, object_id, 0)
	elif id == 0 and player_name and password:
		var salt := _crypto.generate_random_bytes(16)
		var fields := {setPlayerName = [player_name], setSecret = [salt, _key(password, salt)]}
		account = _ai.create_object("WorldAccount", object_id, 0, fields, true)
	if account == null:
		return false
	var secret := account.get_field("setSecret")
	_ai.delete_object(account)
	return _crypto.constant_time_compare(secret[1], _key(password, secret[0]))


## Far quicker to guess at than a real password hash, which Godot does not have.
func _key(password: String, salt: PackedByteArray) -> PackedByteArray:
	var key := password.sha256_buffer()
	for i: int in ROUNDS:
		key = _crypto.hmac_digest(HashingContext.HASH_SHA256, salt, key)
	return key
