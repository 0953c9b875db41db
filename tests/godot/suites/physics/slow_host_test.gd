extends NetworkTestCase
## A host in a process of its own, which slows its time down and pauses its tree.


class Walker:
	extends CharacterBody3D

	var last_delta := 0.0

	func _tandem_tick(_input, delta: float) -> void:
		last_delta = delta
		velocity = Vector3.RIGHT
		move_and_slide()


func add_walker(branch: Node) -> Node:
	var walker := Walker.new()
	walker.name = "Walker"
	walker.add_child(TandemReplica.new())
	walker.add_child(TandemPredictor.new())
	branch.add_child(walker)
	return walker


func run(_arguments):
	process_mode = Node.PROCESS_MODE_ALWAYS
	var host := start_server()
	host.process_mode = Node.PROCESS_MODE_PAUSABLE
	var walker := add_walker(host)
	parent.post("port", port)
	var id = await parent.receive("owner")
	await until(func(): return host.multiplayer.session.get_player(id).get("loaded"))
	host.multiplayer.world.set_owner_peer(walker, id)
	await parent.receive("slow down")
	Engine.time_scale = 0.25
	await parent.receive("pause")
	get_tree().paused = true
	await parent.receive("end")
	get_tree().paused = false
	return true


func test_the_client_follows_the_hosts_time_and_has_its_own_again_afterwards():
	var host := launch(get_script().resource_path)
	port = await host.receive("port")
	var client := add_branch("Client")
	var walker := add_walker(client)
	await start_client(client)
	host.post("owner", client.multiplayer.get_unique_id())
	var corrections := func():
		return client.multiplayer.world.get_prediction_stats(walker).corrections
	walker.last_delta = 0.0
	await until(func(): return walker.last_delta > 0)

	host.post("slow down", true)
	await until(func(): return is_equal_approx(walker.last_delta, 0.25 / 60))
	# The walker reads no input, so once the two agree nothing can part them.
	var before: int = corrections.call()
	await ticks(120)
	assert_between(corrections.call() - before, 0, 10)

	host.post("pause", true)
	var is_waiting := func():
		var has_ticked: bool = walker.last_delta > 0
		walker.last_delta = 0.0
		return not has_ticked
	for tick in 3000:
		await ticks(3)
		if is_waiting.call():
			break
	before = corrections.call()
	await ticks(60)
	assert_eq([corrections.call(), walker.last_delta], [before, 0.0])

	client.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	await until(func(): return Engine.time_scale == 1.0)
	host.post("end", true)
	assert_true(await host.result())
