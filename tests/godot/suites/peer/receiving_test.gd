extends NetworkTestCase
## What the peer hands to the world by itself, and what is said of a packet that is dropped.

const FIXED_FPS := 10
const MARK: PackedByteArray = [0xd7, 0x5a, 0x9e, 0x31, 0xc4, 0x0b, 0xf2, 0x86]


class Printed:
	extends Logger

	var lines := []

	func _log_message(message: String, _error: bool) -> void:
		if message.begins_with("Tandem: "):
			lines.append(message.strip_edges())


func test_input_is_received_before_each_tick_beside_a_stock_synchronizer():
	var server := start_server()
	var sync := MultiplayerSynchronizer.new()
	sync.replication_config = SceneReplicationConfig.new()
	sync.public_visibility = false
	server.add_child(sync)
	var client := await start_client()
	var world: TandemWorld = server.multiplayer.world
	world.replicate(server)
	client.multiplayer.world.set_input(PackedByteArray([1]))
	var counts := {}
	world.ticked.connect(
		func(_tick):
			var received = world.get_input_stats(client.multiplayer.get_unique_id()).received
			counts.get_or_add(Engine.get_process_frames(), {})[received] = true
	)
	await until(func(): return counts.values().any(func(in_frame): return in_frame.size() > 2))


func test_a_malformed_packet_is_counted_and_logged_only_with_the_setting():
	var printed := Printed.new()
	OS.add_logger(printed)
	after(OS.remove_logger.bind(printed))
	after(ProjectSettings.set_setting.bind("tandem/log_dropped", false))
	for logs in [false, true]:
		ProjectSettings.set_setting("tandem/log_dropped", logs)
		var server := start_server()
		var session: TandemSession = server.multiplayer.session
		var client := await start_client()
		await until(func(): return client.multiplayer.session.get_players().size() == 2)
		assert_eq(session.get_stats().malformed_packets, 0)
		for garbage in [[99], [2, 99]]:
			client.multiplayer.send_bytes(MARK + PackedByteArray(garbage))
		await until(func(): return session.get_stats().malformed_packets == 2)
		await frames(2)
		var expected := (
			"Tandem: Dropped a message from peer %d" % client.multiplayer.get_unique_id()
		)
		var lines := printed.lines.filter(func(line): return line.begins_with(expected))
		assert_eq(lines.size(), 2 if logs else 0)
