class_name WorldKeeperUD
extends TandemObject
## Makes the district, and gives each player who has signed in their avatar.

var _district: TandemObject
var _avatars: Dictionary[int, TandemObject] = {}

@onready var _ai: TandemAIRepository = get_repository()


func _generated() -> void:
	_district = _ai.create_object("WorldDistrict", 0, WorldRules.DISTRICT_ZONE)
	_ai.client_left.connect(_on_client_left)


func admit(client: int, player_name: String) -> void:
	if client in _avatars:
		return
	var avatar := _find_avatar(player_name)
	if avatar == null:
		_ai.eject(client, "Your avatar could not be loaded.")
		return
	var before := avatar.get_owner_client()
	if before != 0:
		_avatars.erase(before)
		_ai.eject(before, "You have signed in somewhere else.")
	_avatars[client] = avatar
	_ai.authenticate_client(client)
	_ai.set_owner_client(avatar, client)


func _find_avatar(player_name: String) -> TandemObject:
	var id := _ai.find_object("WorldAvatar", "setPlayerName", [player_name])
	if id == 0:
		var fields := {setPlayerName = [player_name]}
		return _ai.create_object("WorldAvatar", _district.object_id, 0, fields, true)
	var loaded := _ai.get_object(id)
	return loaded if loaded else _ai.load_object(id, _district.object_id, 0)


func _on_client_left(client: int) -> void:
	if client in _avatars:
		_ai.delete_object(_avatars[client])
		_avatars.erase(client)
