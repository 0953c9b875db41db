extends WorldTestCase
## A stock synchronizer inside a scene that Tandem spawns.

const FIXED_FPS := 60
const ALWAYS := SceneReplicationConfig.REPLICATION_MODE_ALWAYS
const ON_CHANGE := SceneReplicationConfig.REPLICATION_MODE_ON_CHANGE


class HalfPorted:
	extends Thing

	func _enter_tree() -> void:
		$Sync.set_multiplayer_authority(multiplayer.world.get_owner_peer(self))


func half_ported() -> PackedScene:
	var config := SceneReplicationConfig.new()
	for entry in [[^".:health", ALWAYS], [^".:secret", ON_CHANGE]]:
		config.add_property(entry[0])
		config.property_set_replication_mode(entry[0], entry[1])
	var sync := build(MultiplayerSynchronizer.new(), {name = "Sync", replication_config = config})
	return replicated(HalfPorted.new(), {}, [sync])


func assert_follows(copies: Array, original: Node, value: int) -> void:
	build(original, {health = value, secret = str(value)})
	for copy in copies:
		await agreement(copy, original, ^"health")
		await agreement(copy, original, ^"secret")
		assert_eq(copy.health, value)


func test_it_syncs_to_early_and_late_joiners():
	var early := await join(TYPICAL)
	var thing := world.spawn(half_ported())
	await assert_follows([await arrival(early, thing)], thing, 1)
	var late := await arrival(await join(TYPICAL), thing)
	assert_eq([late.at_ready.health, late.secret], [1, "1"])
	await assert_follows([copy_of(early, thing), late], thing, 2)
	thing.free()
	await seconds(1)


func test_it_syncs_from_a_client_that_is_its_authority():
	var owning := await join(TYPICAL)
	var thing := world.spawn(half_ported(), id_of(owning))
	var own := await arrival(owning, thing)
	await assert_follows([thing, await arrival(await join(TYPICAL), thing)], own, 3)


func test_it_syncs_again_when_its_object_returns_into_view():
	var client := await join(TYPICAL)
	world.set_view(id_of(client), Vector3.ZERO, 10.0)
	var thing := world.spawn(half_ported())
	for value in 3:
		await assert_follows([await arrival(client, thing)], thing, value)
		thing.position.x = 100
		await until(func(): return copy_of(client, thing) == null)
		await seconds(0.5)
		thing.position.x = 0


func test_it_syncs_again_when_its_object_returns_under_another_path():
	var clients := [await join(TYPICAL), await join(TYPICAL)]
	world.set_view(id_of(clients[0]), Vector3.ZERO, 10.0)
	var holders := [world.spawn(replicated(Node3D.new())), world.spawn(replicated(Node3D.new()))]
	var thing := world.spawn(half_ported())
	var changes := [
		func(): thing.name = "Renamed",
		func(): thing.reparent(holders[0]),
		func(): holders[0].name = "Holder",
		func(): holders[0].reparent(holders[1]),
	]
	for value in changes.size():
		var copies := [await arrival(clients[0], thing), await arrival(clients[1], thing)]
		await assert_follows(copies, thing, 10 + value)
		changes[value].call()
		await assert_follows(copies, thing, 20 + value)
		world.set_view(id_of(clients[0]), Vector3(100, 0, 0), 10.0)
		await until(func(): return copy_of(clients[0], thing) == null)
		world.set_view(id_of(clients[0]), Vector3.ZERO, 10.0)
	clients.append(await join(TYPICAL))
	for client in clients:
		await assert_follows([await arrival(client, thing)], thing, id_of(client) % 100)
