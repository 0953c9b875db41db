class_name WorldAvatarAI
extends TandemSmoothObject
## Decides what an attack does. It takes the owner's word for where the avatar is.

var hp := 0

var _next_attack := 0.0


func _generated() -> void:
	teleport(Transform3D(Basis(), WorldRules.SPAWN))


func set_hp(value: int) -> void:
	hp = value


func request_attack(target_id: int) -> void:
	var victim := get_repository().get_object(target_id) as WorldAvatarAI
	if victim == null or victim == self or not _can_reach(victim):
		send_update("attackRefused", ["Nobody is within reach."])
	elif _is_rested():
		victim.take_hit()


func take_hit() -> void:
	if hp > WorldRules.DAMAGE:
		set_field("setHp", [hp - WorldRules.DAMAGE])
	else:
		set_field("setHp", [WorldRules.MAX_HP])
		teleport(Transform3D(Basis(), WorldRules.SPAWN))


func _can_reach(other: WorldAvatarAI) -> bool:
	return get_pose().origin.distance_to(other.get_pose().origin) <= WorldRules.REACH


func _is_rested() -> bool:
	var now: float = get_repository().get_network_time()
	if now < _next_attack:
		return false
	_next_attack = now + WorldRules.COOLDOWN_SECONDS
	return true
