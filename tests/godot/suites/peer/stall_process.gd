extends NetworkTestCase
## One server and one client of each kind, which all stall together when told to.


func run(arguments):
	port = arguments.plain
	var branches := [await start_client()]
	port = arguments.room
	branches.append(await join_session())
	branches.append(start_server())
	parent.post("plain port", port)
	branches.append(host_session())
	parent.post("room port", port)
	var heard := []
	for branch in branches:
		heard.append(record(branch.multiplayer.peer_packet))
	await parent.receive("stall")
	await until(func(): return branches.all(func(branch): return branch.multiplayer.get_peers()))
	parent.post("stalling")
	OS.delay_msec(arguments.seconds * 1000)
	await until(func(): return heard.all(func(packets): return packets.size() == arguments.count))
	for branch in branches:
		branch.multiplayer.send_bytes(PackedByteArray([1]))
	await parent.receive("done")
	return heard.map(func(packets): return packets.map(func(packet): return packet[1][0]))
