extends "room_case.gd"
## A reason is a code with arguments, and what cannot be read is counted.

const MARK := "d75a9e31c40bf286"
## As the release with protocol 1 says it.
const OLD_HELLO := MARK + "000100"


func test_a_handler_reads_the_code_and_the_arguments_as_they_were_sent():
	open({game_version = "2 of the game, and you have 3"})
	var guest := make({game_version = "1"})
	var seen := []
	guest.rejected.connect(func(_why, detail): seen.append_array([guest.get_last_reason(), detail]))
	guest.join(address())
	await until(func(): return seen)
	var expected := {
		code = &"OtherVersion",
		arguments = {"room": "2 of the game, and you have 3", "yours": "1"},
		template = "The room runs version {room} of the game, and you have {yours}.",
		detail = seen[1],
	}
	for key in expected:
		assert_eq(seen[0][key], expected[key])


func test_a_games_own_words_are_never_taken_for_a_code():
	var host := open()
	var guest := await enter()
	host.kick(id(guest), "Port {x} is already in use.")
	await assert_left(guest, TandemSession.DISCONNECT_KICKED, "Port {x}")
	var reason := guest.get_last_reason()
	assert_eq([reason.code, reason.template, reason.arguments], [&"Custom", reason.detail, {}])


func test_an_error_has_a_code_of_its_own_and_leaves_the_last_reason():
	open({max_players = 1})
	var guest := await knock()
	expect_error("already in use")
	guest.host(port)
	var error := guest.get_last_error_reason()
	assert_eq([error.code, error.arguments], [&"PortInUse", {"port": str(port)}])
	assert_eq(TandemSession.find_reason(guest.get_last_error()), error)
	assert_eq(guest.get_last_reason().code, &"RoomFull")


func test_a_malformed_request_is_counted():
	var host := open()
	var guest := await enter()
	assert_eq(host.get_stats().malformed_packets, 0)
	api(guest).send_bytes((MARK + "0163").hex_decode(), 1)
	await until(func(): return host.get_stats().malformed_packets == 1)
	assert_true(guest.is_client())


func test_hand_made_peers_of_two_versions_say_so_whichever_is_the_server():
	for is_server in [true, false]:
		var new := add_branch().multiplayer
		var old := add_branch("Old%s" % is_server, SceneMultiplayer.new()).multiplayer
		var peers := [TandemPeer.new(), ENetMultiplayerPeer.new()]
		var order := peers if is_server else [peers[1], peers[0]]
		port = free_port()
		order[0].set_bind_ip(LOOPBACK)
		order[0].create_server(port)
		order[1].create_client(LOOPBACK, port)
		new.multiplayer_peer = peers[0]
		old.multiplayer_peer = peers[1]
		var heard := record(old.peer_packet)
		await until(func(): return old.get_peers() and new.get_peers())
		if not is_server:
			expect_error("speaks Tandem protocol 1 and this build speaks 4")
		old.send_bytes(OLD_HELLO.hex_decode())
		await until(func(): return heard)
		assert_eq(heard[0][1].hex_encode(), MARK + "000400", "an old client logs this version")
