extends NetworkTestCase
## A walking player who joins as a browser does, and whose frames stop for a while when told to.


func run(arguments):
	var session: TandemSession = multiplayer.session
	var world: TandemWorld = multiplayer.world
	session.act_as_browser = true
	session.relay_url = arguments.relay_url
	var endings := [record(session.left), record(session.rejected)]
	var packets := record(multiplayer.peer_packet)
	session.join(arguments.where)
	await until(session.is_client, 30.0)
	parent.post("joined", multiplayer.get_unique_id())
	var ids: Array = await parent.receive("nodes")
	await until(func(): return ids.all(world.get_node_by_net_id), 30.0)
	var clock: Node3D = world.get_node_by_net_id(ids[0])
	var pawn: Node3D = world.get_node_by_net_id(ids[1])
	world.predict(pawn, pawn.step)
	world.set_input(PackedByteArray([1]))
	var lag := func(): return Time.get_unix_time_from_system() - arguments.start - clock.position.x
	await until(func(): return lag.call() < 0.3 and pawn.position.x > 5.0, 30.0)

	packets.clear()
	parent.post("hiding")
	OS.delay_msec(arguments.seconds * 1000)
	var back := Time.get_unix_time_from_system()
	world.set_input(PackedByteArray([2]))
	await until(func(): return lag.call() < 0.3, 30.0)
	parent.post("back", back)
	var report := {shown_after = Time.get_unix_time_from_system() - back}
	var count: int = await parent.receive("count")
	var serials := func(): return packets.filter(func(it): return it[1].size() == 4)
	await until(
		func(): return serials.call().any(func(it): return it[1].decode_u32(0) == count), 30.0
	)
	report.serials = serials.call().map(func(it): return it[1].decode_u32(0))
	var is_stale := func(it): return it[1].size() == 8 and it[1].decode_double(0) < back - 1.0
	report.stale = packets.filter(is_stale).size()
	report.endings = endings
	return report
