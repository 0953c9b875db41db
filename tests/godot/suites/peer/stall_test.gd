extends NetworkTestCase
## The cases that take real time: C2, and a server that never answers.

const SECONDS := 20
const COUNT := 50


func test_c2_a_stall_of_either_side_loses_nothing():
	var absent := add_branch("Absent")
	var failures := record(absent.multiplayer.connection_failed)
	port = free_port()
	absent.multiplayer.multiplayer_peer = make_client_peer()
	var closed_port := port

	var branches := [start_server()]
	var arguments := {plain = port, seconds = SECONDS, count = COUNT}
	branches.append(host_session())
	arguments.room = port
	var other := launch("res://suites/peer/stall_process.gd", arguments)
	port = await other.receive("plain port")
	branches.append(add_branch())
	branches[-1].multiplayer.multiplayer_peer = make_client_peer()
	branches.append(add_branch())
	branches[-1].multiplayer.session.join("%s:%d" % [LOOPBACK, await other.receive("room port")])
	await until(func(): return branches.all(func(branch): return branch.multiplayer.get_peers()))
	var answers := branches.map(func(branch): return record(branch.multiplayer.peer_packet))
	var drops := branches.map(func(branch): return record(branch.multiplayer.peer_disconnected))

	other.post("stall")
	await other.receive("stalling")
	for index in COUNT:
		for branch in branches:
			branch.multiplayer.send_bytes(PackedByteArray([index]))
		await ticks(6)
	await until(func(): return answers.all(func(packets): return packets), 60.0)
	assert_true(drops.all(func(emissions): return emissions.is_empty()))
	other.post("done")
	assert_eq(await other.result(), branches.map(func(_branch): return range(COUNT)))

	await until(func(): return not failures.is_empty(), 60.0)
	var peer: TandemPeer = absent.multiplayer.multiplayer_peer
	assert_eq(peer.get_close_reason(), "No answer from 127.0.0.1:%d." % closed_port)
	start_server()
	assert_eq(peer.create_client(LOOPBACK, port), OK)
	await until(func(): return 1 in absent.multiplayer.get_peers())
	assert_eq(failures.size(), 1)
