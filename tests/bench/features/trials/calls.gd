extends BenchFeature
## `count` reliable calls in each tick, with an integer and a vector, or 32 bytes.

## "rpc", "bytes" or "named". Stock Godot has an RPC for a named call.
var way := "rpc"
## Whether the called node is replicated, and whether another one is.
var is_replicated := false
var has_bystander := false
var is_from_client := false

var _messenger := Messenger.new()


class Messenger:
	extends Node3D
	var sent: int = 0
	var received: int = 0

	@rpc("any_peer", "call_remote", "reliable")
	func hit(number: int, _at: Vector3) -> void:
		received += int(number == received)

	func on_packet(_peer: int, packet: PackedByteArray) -> void:
		received += int(packet.decode_u32(0) == received)


func prepare() -> void:
	add_named(replicate(_messenger, []) if is_replicated else _messenger, "Messenger")
	if has_bystander:
		add_named(replicate(Node3D.new(), []), "Bystander")
	multiplayer.connect(&"peer_packet", _messenger.on_packet)
	if way == "named" and is_tandem:
		world.register_rpc("hit", _messenger.hit, TandemWorld.TARGET_OTHERS)


func populate() -> void:
	# Stock Godot names the node by its path until this has been answered.
	_send(1)


func act(_tick: int) -> void:
	_send(count)


func is_done() -> bool:
	return is_server != is_from_client or _messenger.received == 1 + operations()


func counts_its_scene() -> bool:
	return false


func _send(calls: int) -> void:
	if is_server == is_from_client:
		return
	var numbers := range(_messenger.sent, _messenger.sent + calls)
	_messenger.sent += calls
	if way == "bytes":
		var api: Variant = multiplayer
		var payload := PackedByteArray()
		payload.resize(32)
		for number: int in numbers:
			payload.encode_u32(0, number)
			api.send_bytes(payload)
	elif way == "named" and is_tandem:
		var own_world := world
		for number: int in numbers:
			own_world.call_rpc("hit", [number, Vector3(number, 1.5, -0.11)])
	else:
		for number: int in numbers:
			_messenger.hit.rpc(number, Vector3(number, 1.5, -0.11))
