extends "parity_case.gd"

const Caller := preload("caller.gd")

var at_server: Caller
var at_ann: Caller
var at_bob: Caller


func _add_caller(parent: Node) -> Caller:
	var caller := Caller.new()
	caller.name = "Caller"
	caller.suite = self
	parent.add_child(caller)
	return caller


func _begin():
	at_server = _add_caller(server)
	at_ann = _add_caller(ann)
	at_bob = _add_caller(bob)
	await connect_all()


## Until a path is confirmed, calls carry it in full and may overtake its announcement.
func _confirm_paths():
	for caller in [at_server, at_ann, at_bob]:
		caller.anyone.rpc("hello")
		await hear(2)


func test_targets_and_local_calls():
	await compare(_targets)


func _targets():
	await _begin()
	for case in [
		[at_server, 0, 2, 3],
		[at_server, id(ann), 1, 1],
		[at_server, -id(ann), 1, 2],
		[at_ann, 0, 2, 3],
		[at_ann, 1, 1, 1],
		[at_ann, id(bob), 1, 1],
		[at_ann, -1, 1, 2],
	]:
		note(case[0], "remote", case[0].rpc_id(case[1], "anyone", case[1]))
		await hear(case[2])
		note(case[0], "local", case[0].rpc_id(case[1], "anyone_local", case[1]))
		await hear(case[3])
	note(ann, "to itself", at_ann.rpc_id(id(ann), "anyone_local", 0))
	note(ann, "through the API", api(ann).rpc(1, at_ann, "anyone", [5]))
	await hear(2)


func test_transfer_modes_and_channels():
	await compare(_transfer_modes)


func _transfer_modes():
	tapped = true
	await _begin()
	await _confirm_paths()
	for method in ["by_default", "anyone", "unreliable", "ordered", "on_channel"]:
		taps.Server.take()
		note(server, method, at_server.rpc(method, 1))
		await hear(2)
		# The size depends on whether the path has been confirmed yet.
		note(server, "wire", taps.Server.take().map(func(packet): return packet.slice(0, 3)))


func test_authority():
	await compare(_authority)


func _authority():
	await _begin()
	at_server.authority_local.rpc(1)
	await hear(3)
	await refused(ann, "is not allowed on node", at_ann.rpc_id.bind(1, "authority_local", 2))
	for caller in [at_server, at_ann, at_bob]:
		caller.set_multiplayer_authority(id(ann))
		note(caller, "is authority", caller.is_multiplayer_authority())
	at_ann.authority_local.rpc(3)
	await hear(3)
	var from_server := at_server.rpc_id.bind(id(bob), "authority_local", 4)
	await refused(server, "is not allowed on node", from_server)


func test_rpc_config():
	await compare(_rpc_config)


func _rpc_config():
	await _begin()
	for caller in [at_server, at_ann, at_bob]:
		var config := {
			rpc_mode = MultiplayerAPI.RPC_MODE_ANY_PEER,
			transfer_mode = MultiplayerPeer.TRANSFER_MODE_RELIABLE,
			call_local = true,
			channel = 0,
		}
		caller.rpc_config("plain", config)
		caller.rpc_config("set_process_priority", config)
	note(ann, "native", at_ann.rpc("set_process_priority", 9))
	note(ann, "scripted", at_ann.rpc("plain", 1))
	await hear(3)
	for caller in [at_server, at_ann, at_bob]:
		assert_eq(caller.process_priority, 9)


func test_arguments():
	await compare(_arguments)


func _arguments():
	await _begin()
	var values := [null, true, -7, 1 << 40, 0.1, "é", &"name", ^"a/b:c", {1: [2, {"x": 3}]}]
	values += [Transform3D.FLIP_X, Color.RED, PackedByteArray([3])]
	values += [PackedStringArray(["a"]), Array([1], TYPE_INT, &"", null), "long".repeat(2000)]
	for value in values:
		at_ann.anyone.rpc(value)
	at_ann.typed.rpc(2.5)
	at_ann.typed.rpc(1, "given")
	at_ann.without_arguments.rpc()
	await hear(2 * (values.size() + 3))


func test_objects():
	await compare(_objects)


func _objects():
	await _begin()
	var resource := Gradient.new()
	resource.resource_name = "sent"
	at_server.take_object.rpc_id(id(ann), resource)
	await hear(1)
	api(server).allow_object_decoding = true
	api(ann).allow_object_decoding = true
	at_server.take_object.rpc_id(id(ann), resource)
	await hear(1)
	allow_error("err != OK")
	await refused(
		server, "p_allow_objects", at_server.rpc_id.bind(id(bob), "take_object", resource)
	)
	await hear(1)


func test_nested_and_awaited_calls():
	await compare(_nested_and_awaited)


func _nested_and_awaited():
	await _begin()
	at_ann.nest.rpc_id(1, 2)
	await hear(8)
	at_ann.wait_a_frame.rpc_id(id(bob))
	await hear(2)
	at_ann.wait_for_resume.rpc_id(1)
	await hear(1)
	at_bob.resume.rpc_id(1)
	await hear(1)
	note(server, "sender outside a call", api(server).get_remote_sender_id())


func test_calls_and_bytes_share_one_order():
	await compare(_one_order)


func _one_order():
	await _begin()
	for i in 50:
		at_ann.anyone.rpc(i)
		api(ann).send_bytes(PackedByteArray([i]))
	await hear(200)


func test_mistakes():
	await compare(_mistakes)


func _mistakes():
	await _begin()
	await refused(server, "Unable to get the RPC configuration", at_server.rpc.bind("plain", 1))
	await refused(server, "on yourself is not allowed", at_server.rpc_id.bind(1, "anyone", 1))
	await refused(server, "unknown peer ID", at_server.rpc_id.bind(99, "anyone", 1))
	await refused(server, "must be a valid Node", api(server).rpc.bind(0, Resource.new(), "anyone"))
	await refused(ann, "Cannot convert argument", at_ann.rpc_id.bind(1, "typed", "text"))
	await refused(ann, "expected 1 argument", at_ann.rpc_id.bind(1, "anyone"))
	for text in ["Node not found", "Failed to get path", "Invalid packet", '"node" is null']:
		allow_error(text)
	var lonely := _add_caller(at_ann)
	await refused(ann, "Requested node was not found", lonely.rpc_id.bind(1, "anyone", 1))
	at_ann.anyone.rpc_id(1, "still works")
	await hear(1)


func test_offline():
	await compare(_offline)


func _offline():
	at_server = _add_caller(server)
	note(server, "local", at_server.rpc("anyone_local", 1))
	note(server, "remote", at_server.rpc("anyone", 1))
	await hear(1)
	api(server).multiplayer_peer = null
	await refused(server, "no multiplayer peer is active", at_server.rpc.bind("anyone_local", 1))


func test_root_path():
	await compare(_root_path)


func _root_path():
	at_server = _add_caller(server)
	at_bob = _add_caller(bob)
	var deeper := Node.new()
	deeper.name = "Deeper"
	ann.add_child(deeper)
	at_ann = _add_caller(deeper)
	note(ann, "from the tree", api(ann).root_path)
	await refused(ann, "must be absolute", api(ann).set_root_path.bind(^"relative"))
	api(ann).root_path = deeper.get_path()
	note(ann, "moved", api(ann).root_path)
	await connect_all()
	await _confirm_paths()
	api(ann).root_path = ann.get_path()


func test_without_relaying():
	await compare(_without_relaying)


func _without_relaying():
	for branch in [server, ann, bob]:
		api(branch).server_relay = false
	await _begin()
	note(ann, "to all", at_ann.rpc("anyone", 1))
	await hear(1)
	await refused(ann, "unknown peer ID", at_ann.rpc_id.bind(id(bob), "anyone", 1))
