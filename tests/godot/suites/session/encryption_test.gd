extends "room_case.gd"
## What someone between the client and the server can see and do.

const Relay := preload("relay.gd")


func test_a_relay_learns_nothing_and_changes_nothing():
	for password in ["", "open sesame"]:
		var host := open({password = password})
		var relay := Relay.new(port)
		add_child(relay)
		port = relay.port
		var guest := await enter({player_name = "Scheherazade"}, password)
		var lines := [record(host.chat_received), record(guest.chat_received)]
		var packets := record(api(host).peer_packet)
		guest.send_chat("a private line")
		api(guest).send_bytes(PackedByteArray([1]), 1, MultiplayerPeer.TRANSFER_MODE_UNRELIABLE)
		await until(func(): return lines[1].size() == 1 and packets.size() == 1)

		relay.replay_everything()
		guest.send_chat("the last line")
		await until(func(): return lines[1].size() == 2)
		var expected := [[id(guest), "a private line"], [id(guest), "the last line"]]
		assert_eq([lines, packets.size(), story(guest)], [[expected, expected], 1, ["joined"]])
		var seen: String = relay.recording.hex_encode()
		assert_has(seen, "Tandem".to_utf8_buffer().hex_encode(), "the handshake is in the clear")
		for secret in ["sesame", "private", "Scheherazade", guest.player_key]:
			assert_false(secret.to_utf8_buffer().hex_encode() in seen, secret)
