extends "../session/room_case.gd"
## What a test on Steam shares with the processes that it launches: one user, with one session.

const Imitation := preload("imitation.gd")

var steam: Imitation
var session: TandemSession


## Keeps an imitation for as long as the engine keeps GodotSteam: until the main loop is gone.
class Keeper:
	var singleton: Object

	func _notification(what: int) -> void:
		if what == NOTIFICATION_PREDELETE:
			if Engine.has_singleton("Steam"):
				Engine.unregister_singleton("Steam")
			singleton.free()


func install(singleton: Object) -> void:
	if Engine.has_singleton("Steam"):
		Engine.unregister_singleton("Steam")
	Engine.register_singleton("Steam", singleton)
	var keeper := Keeper.new()
	keeper.singleton = singleton
	get_tree().set_meta("steam_%d" % Time.get_ticks_usec(), keeper)


func sign_in(service_port: int, properties := {}) -> void:
	steam = Imitation.new(service_port)
	install(steam)
	var usual := {transport = TandemSession.TRANSPORT_STEAM, broadcast_enabled = true}
	session = make(usual.merged(properties, true))


func buoys() -> Array:
	return branch_of(session).get_children().filter(func(child): return child is Node3D)
