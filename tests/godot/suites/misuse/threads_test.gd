extends "misuse_case.gd"
## What belongs to the main thread gives any other one error, and changes nothing.

const GameStage := preload("game_stage.gd")
const ObjectsStage := preload("objects_stage.gd")

const RELEASE := true
const REFUSAL := "can only be called from the main thread"
const FOR_ANY_THREAD := ["TandemDatagram", "TandemGridMath", "TandemPoseTrack", "TandemSchema"]


func before_each():
	super()
	stage = GameStage.new(self)
	classes = Surface.classes().filter(func(type): return type not in ObjectsStage.CLASSES)


func test_every_member_of_a_game_is_refused():
	await stage.play("_state_playing")
	_call_all_on_a_thread()
	var chat := record(stage.host.multiplayer.session.chat_received)
	stage.guest.multiplayer.session.send_chat("still here")
	await until(func(): return chat)


func test_every_member_of_distributed_objects_is_refused():
	stage = ObjectsStage.new(self)
	classes = ObjectsStage.CLASSES.filter(func(type): return type not in FOR_ANY_THREAD)
	await stage.play("_state_running")
	_call_all_on_a_thread()


func test_typed_calls_on_a_worker_get_an_error_or_an_empty_value():
	await stage.play("_state_playing")
	var api: TandemMultiplayer = stage.host.multiplayer
	var session: TandemSession = api.session
	var world: TandemWorld = api.world
	var pawn: Node = stage.host.get_node("Pawn")
	var results := []
	var work := func():
		results.assign([session.start_game(true), api.poll(), api.rpc(0, pawn, &"poke")])
		results.append_array([session.is_server(), world.get_net_id(pawn), world.get_view_time(0)])
		results.append_array(
			[session.get_players(), world.get_pawn(1) == null, api.get_unique_id()]
		)
	errors.recent.clear()
	WorkerThreadPool.wait_for_task_completion(WorkerThreadPool.add_task(work))
	calls += results.size()
	var refused := ERR_UNAVAILABLE
	assert_eq(results, [refused, refused, refused, false, 0, 0.0, [], true, 0])
	assert_eq(errors.recent.size(), results.size())
	assert_has(errors.recent[0], "TandemSession.start_game() " + REFUSAL)


func test_a_nodes_rpc_is_refused_as_by_stock_godot():
	await stage.play("_state_playing")
	var pawn: Node = stage.guest.get_node("Pawn")
	assert_ne(_on_a_thread(pawn.rpc.bind(&"poke")), OK)


func test_an_api_or_a_peer_cannot_be_made_there():
	for type in ["TandemMultiplayer", "TandemPeer"]:
		assert_eq(_on_a_thread(ClassDB.instantiate.bind(type)), null)
		assert_has(errors.recent[0], "%s.new() %s" % [type, REFUSAL])


func test_a_stock_peer_that_is_polled_there_is_reported():
	peer_class = &"ENetMultiplayerPeer"
	var api := TandemMultiplayer.new()
	var peers := [make_server_peer(), make_client_peer()]
	api.root_path = get_path()
	api.multiplayer_peer = peers[0]
	var poll := func(): peers.map(func(peer): peer.poll())
	await until(func(): return _on_a_thread(poll) == null and errors.recent)
	assert_has(errors.recent[0], REFUSAL)


func test_a_peers_signal_from_there_is_reported():
	var peer := start_server().multiplayer.multiplayer_peer
	_on_a_thread(peer.emit_signal.bind("peer_connected", 2))
	assert_has(str(errors.recent), "Tandem ignored a signal from another thread")


func test_the_last_reference_may_be_dropped_there():
	var held := [TandemMultiplayer.new()]
	held[0].multiplayer_peer = make_server_peer()
	held += [held[0].session, held[0].world, held[0].multiplayer_peer]
	await frames(2)
	var ids := held.map(func(object): return object.get_instance_id())
	_on_a_thread(held.clear)
	await until(func(): return not ids.any(is_instance_id_valid))
	await until(func(): return PacketPeerUDP.new().bind(port, LOOPBACK) == OK)
	assert_eq(errors.recent, [])


func test_a_peer_that_is_being_dropped_there_counts_as_closed():
	var held := [make_server_peer()]
	var id: int = held[0].get_instance_id()
	var host: TandemHost = held[0].host
	var thread := Thread.new()
	var linger := func(_peer):
		thread.start(held.clear)
		while thread.is_alive() and not errors.recent:
			OS.delay_msec(10)
		host.compress(ENetConnection.COMPRESS_ZLIB)
		calls += 1
	start_server().multiplayer.peer_connected.connect(linger)
	errors.recent.clear()
	await start_client()
	await until(func(): return not is_instance_id_valid(id))
	thread.wait_to_finish()
	assert_eq(errors.recent.size(), 1)
	assert_has(errors.recent[0], "A thread is waiting to free a TandemPeer")


func test_a_view_that_is_freed_there_deletes_its_object():
	stage = ObjectsStage.new(self)
	await stage.play("_state_running")
	var view: TandemObject = stage.ai.create_object("Thing", 1, 5)
	var id := view.object_id
	await until(func(): return stage.client.get_object(id) != null)
	stage.ai.remove_child(view)
	_on_a_thread(func(): view.free())
	await until(func(): return stage.client.get_object(id) == null)
	assert_eq(errors.recent, [])


func _call_all_on_a_thread():
	# The addon's scripts have the engine's own guards, like a game's.
	for member in members().filter(func(member): return not Surface.script_of(member.owner)):
		for subject in stage.subjects(member.owner):
			var before := stage.fingerprint()
			errors.attempt = "%s on a thread" % member
			_on_a_thread(member.use.bind(subject, sound_arguments(member, subject)))
			var seen := errors.recent.duplicate()
			assert_eq(stage.fingerprint(), before, str(member))
			if _reaches_tandem(member):
				assert_true(seen.size() == 1 and REFUSAL in seen[0], "%s: %s" % [member, seen])


## Whether it is more than the engine's own code, in a class that Tandem extends.
func _reaches_tandem(member: Member) -> bool:
	return (
		not member.is_inherited
		or member.name in ["poll", "rpc", "get_unique_id", "get_peers", "put_packet", "close"]
	)


func _on_a_thread(work: Callable) -> Variant:
	errors.recent.clear()
	calls += 1
	var thread := Thread.new()
	thread.start(work)
	return thread.wait_to_finish()
