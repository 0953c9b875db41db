class_name BenchTrial
extends Node3D
## A measurement between a server and one client, which both run the same subclass.
##
## The server populates the world, the client warms up, and then both measure until the client's
## [method _play] returns.

## On the server: the client has warmed up, and has finished.
signal began
signal ended

const WARMUP_SECONDS := 2.0

var config: Dictionary
## The client's id, on the server.
var peer := 0
## The object that the client owns.
var pawn: Node3D
var random := RandomNumberGenerator.new()

@onready var world := TandemMultiplayer.of(self).world


func run_server() -> Dictionary:
	random.seed = 1
	peer = await multiplayer.peer_connected
	_populate()
	await began
	@warning_ignore("redundant_await")
	return await _serve()


func run_client() -> Dictionary:
	random.seed = 2
	while not pawn:
		await get_tree().process_frame
		for child in get_children():
			if world.get_owner_peer(child) == multiplayer.get_unique_id():
				pawn = child
	await seconds(WARMUP_SECONDS)
	_begin.rpc_id(1)
	@warning_ignore("redundant_await")
	var result := await _play()
	_end.rpc_id(1)
	return result


func seconds(duration: float) -> void:
	await get_tree().create_timer(duration).timeout


## Gives the client its object, whose arrival starts the warm-up.
func spawn_pawn(scene: PackedScene, place: Vector3) -> void:
	pawn = world.spawn(scene, peer, place, self)


## What each whole number in [param after] has gained since [param before].
static func gains(before: Dictionary, after: Dictionary) -> Dictionary:
	var gained := {}
	for key: String in after:
		if after[key] is int:
			gained[key] = after[key] - before[key]
	return gained


## On the server: spawns the objects, and the pawn last.
func _populate() -> void:
	pass


## Returns the server's measurements.
func _serve() -> Dictionary:
	await ended
	return {}


## Returns the client's measurements.
func _play() -> Dictionary:
	await seconds(config.seconds)
	return {}


@rpc("any_peer", "reliable")
func _begin() -> void:
	began.emit()


@rpc("any_peer", "reliable")
func _end() -> void:
	ended.emit()
