extends "room_case.gd"
## A large call on a replicated node holds up only its own transfer channel.

const PAWN := preload("pawn.tscn")


class Courier:
	extends Node

	var calls := []

	@rpc("any_peer", "call_remote", "reliable", 2)
	func deliver(bytes: PackedByteArray) -> void:
		calls.append(bytes.size())

	@rpc("any_peer")
	func ping() -> void:
		calls.append("ping")


func courier(session: TandemSession) -> Courier:
	var node := Courier.new()
	node.name = "Courier"
	branch_of(session).add_child(node)
	api(session).world.replicate(node)
	return node


func test_a_spawn_and_a_call_overtake_a_transfer_in_both_directions():
	var host := open()
	var guest := await enter()
	var couriers := [courier(host), courier(guest)]
	await until(func(): return api(guest).world.get_net_id(couriers[1]) != 0)
	guest.set_simulation(40, 0, 0, 1 << 20, 1 << 18)
	api(guest).world.spawned.connect(func(_node): couriers[1].calls.append("spawn"))
	for sender in couriers:
		sender.deliver.rpc(Crypto.new().generate_random_bytes(3 << 20))
		sender.deliver.rpc(PackedByteArray([1]))
		sender.ping.rpc()
	api(host).world.spawn(PAWN)
	await until(func(): return couriers.all(func(it): return 1 in it.calls), 60.0)
	assert_eq(couriers[0].calls, ["ping", 3 << 20, 1])
	assert_eq(couriers[1].calls, ["ping", "spawn", 3 << 20, 1])


func test_a_transfer_arrives_although_the_host_leaves_at_once():
	var host := open()
	var guest := await enter()
	var couriers := [courier(host), courier(guest)]
	await until(func(): return api(guest).world.get_net_id(couriers[1]) != 0)
	couriers[0].deliver.rpc(Crypto.new().generate_random_bytes(200_000))
	host.leave()
	await until(func(): return "left" in story(guest))
	assert_eq(couriers[1].calls, [200_000])
