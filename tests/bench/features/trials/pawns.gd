extends BenchFeature
## `count` pawns with a tick function. Either the client steers them, or each emits an event in each
## tick. Stock Godot has an unreliable RPC for the one, and a reliable one for the other.

## "input" or "events".
var action := "input"

var _pawns: Array[Pawn] = []


class Controls:
	extends TandemInput
	@export var move: Vector2


class Pawn:
	extends Node3D
	var controls: Controls
	var predictor: TandemPredictor
	var events_owed: int = 0
	var events: int = 0
	var move: Vector2

	func _tandem_tick(input: Controls, _delta: float) -> void:
		move = input.move
		if events_owed > 0:
			events_owed -= 1
			predictor.emit_event("step", [position])

	@rpc("any_peer", "call_remote", "unreliable_ordered")
	func steer(new_move: Vector2) -> void:
		move = new_move

	@rpc("authority", "call_local", "reliable")
	func on_event(_name: String, _args: Array) -> void:
		events += 1


func prepare() -> void:
	for i in count:
		var pawn: Pawn = replicate(Pawn.new(), [])
		if is_tandem:
			pawn.controls = add_named(Controls.new(), "Controls", pawn)
			pawn.predictor = add_named(TandemPredictor.new(), "Predictor", pawn)
			pawn.predictor.event.connect(pawn.on_event)
		_pawns.append(add_named(pawn, "Pawn%d" % i))


func populate() -> void:
	if is_server and is_tandem and action == "input":
		for pawn in _pawns:
			world.set_owner_peer(pawn, multiplayer.get_peers()[0])


func act(tick: int) -> void:
	for pawn in _pawns:
		if action == "input" and not is_server:
			if is_tandem:
				pawn.controls.move = Vector2(tick, 1)
			else:
				pawn.steer.rpc_id(1, Vector2(tick, 1))
		elif action == "events" and is_server:
			if is_tandem:
				pawn.events_owed += 1
			else:
				pawn.on_event.rpc("step", [pawn.position])


func is_done() -> bool:
	if action == "events":
		return _pawns[-1].events == ticks
	return not is_server or _pawns[-1].move.x == ticks - 1
