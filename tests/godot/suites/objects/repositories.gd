extends "res://suites/objects/objects_case.gd"
## What holds on either bus. Ann and Bob are on different servers.

const VIOLATION := TandemClientRepository.DISCONNECT_PROTOCOL_VIOLATION

var ai: TandemAIRepository
var servers := []
var ports := []
var ann: TandemClientRepository
var bob: TandemClientRepository
var database: String


func start_world():
	database = make_folder().path_join("world.db")
	servers = [start_server(), start_server()]
	ports = servers.map(func(server): return server.get_port())
	ai = await start_ai(database)
	ai.create_global_object("Gate", GATE)
	ann = await join(ports[0])
	bob = await join(ports[1])


## Returns once all that the AI has sent so far has reached both.
func settle():
	var motto := str(randi())
	ai.get_object(GATE).send_update("setMotto", [motto])
	for client in [ann, bob]:
		await until(func(): return motto in client.get_object(GATE).heard("motto"))
	# An answer keeps its place behind the updates of every zone.
	for client in [ann, bob]:
		client.remove_interest(await look(client, randi(), [1]))


## A thing that Ann owns and both see: the AI's view, Ann's two, and Bob's.
func share_a_thing() -> Array:
	var thing := ai.create_object("Thing", 1, 5)
	var id := thing.object_id
	ai.set_owner_client(thing, ann.get_meta("id"))
	await look(ann, 1, [5])
	await look(bob, 1, [5])
	return [thing, ann.get_object(id), ann.get_owner_view(id), bob.get_object(id)]


func test_an_interest_completes_after_the_objects_of_every_ai():
	var other := await start_ai()
	var made := []
	for i in 200:
		made.append([ai, other][i % 2].create_object("Thing", 1, 5 + i % 3).object_id)
	ai.create_object("Thing", 1, 9)
	ai.create_object("Thing", 2, 5)
	made.sort()
	assert_ne(ai.allocate_zone(), other.allocate_zone())
	var seen := []
	ann.interest_completed.connect(func(_handle): seen.append(things(ann).keys()))
	var handle := await look(ann, 1, [5, 6, 7, 8])
	assert_eq(seen, [made])

	var left := record(ann.object_left)
	var second := await look(ann, 1, [5])
	ann.set_interest(handle, 1, PackedInt32Array([9]))
	await until(func(): return seen.size() == 3)
	assert_eq([seen[2].size(), left.size()], [68, 133])
	ann.remove_interest(handle)
	ann.remove_interest(second)
	await until(func(): return things(ann).is_empty())
	assert_eq(things(bob), {})


func test_each_view_gets_only_the_stored_fields_that_are_for_it():
	var fields := {setName = ["Rex"], setGold = 7, setSecret = "s", setXY = [1.5, -2], level = 3}
	var thing := ai.create_object("Thing", 1, 5, fields)
	thing.send_update("count", [1])
	ai.set_owner_client(thing, ann.get_meta("id"))
	await settle()
	await look(bob, 1, [5])
	var id := thing.object_id
	var public := [
		["name", "Rex"], ["hp", 100], ["badge", 0], ["x", 1.5], ["y", -2.0], ["color", 0]
	]
	public.append(["generated", null])
	assert_eq(bob.get_object(id).calls, public)
	assert_eq(ann.get_object(id).calls, public, "the owner has no interest there")
	assert_eq(ann.get_owner_view(id).heard("gold"), [7])
	assert_eq(ann.get_owner_view(id).get_field("setSecret"), [])
	assert_eq(bob.get_object(id).get_field("setGold"), [])
	assert_eq(bob.get_object(id).get_field("setXY"), [1.5, -2.0])
	assert_eq(bob.get_owner_view(id), null)
	assert_eq(thing.heard("secret"), ["s"])
	var view := bob.get_object(id)
	assert_eq([view.dclass, view.parent_id, view.zone, view.level], ["Thing", 1, 5, 3])


func test_updates_go_where_their_keywords_say():
	var views := await share_a_thing()
	var thing: TandemObject = views[0]
	for view in views:
		view.calls.clear()
	thing.senders.clear()
	views[3].send_update("wave", ["hi"])
	views[3].send_update("whisper", ["psst"])
	views[3].send_update("poke", [3])
	await until(func(): return thing.calls.size() == 1)
	views[2].send_update("setColor", [9])
	await until(func(): return thing.calls.size() == 2)
	assert_eq(thing.senders, [bob.get_meta("id"), ann.get_meta("id")])
	thing.set_field("setHp", [50])
	thing.send_update("setGold", [5])
	thing.send_update("setSecret", ["x"])
	thing.send_update("setBadge", [2])
	thing.send_update_to(bob.get_meta("id"), "notice", ["you"])
	await settle()
	assert_eq(thing.calls, [["poke", 3], ["color", 9], ["hp", 50]])
	assert_eq(views[1].calls, [["wave", "hi"], ["hp", 50]])
	assert_eq(views[2].calls, [["wave", "hi"], ["whisper", "psst"], ["hp", 50], ["gold", 5]])
	assert_eq(views[3].calls, [["color", 9], ["hp", 50], ["notice", "you"]])
	expect_error("may not be sent setGold")
	assert_eq(thing.send_update_to(bob.get_meta("id"), "setGold", [1]), ERR_INVALID_PARAMETER)


func test_writes_that_cross_end_in_one_value():
	var views := await share_a_thing()
	var thing: TandemObject = views[0]
	views[1].set_field("setVolume", [0.25])
	views[3].set_field("setVolume", [0.5])
	views[2].set_field("setColor", [1])
	thing.set_field("setColor", [2])
	await until(func(): return thing.heard("volume").size() == 2 and 1 in thing.heard("color"))
	await settle()
	for view in views:
		assert_eq(view.get_field("setVolume"), thing.get_field("setVolume"))
		assert_eq(view.heard("volume").back(), thing.heard("volume").back())
		assert_eq([view.get_field("setColor"), view.heard("color").back()], [[1], 1])


func test_a_moving_object_keeps_its_view_and_the_order_of_its_updates():
	var thing := ai.create_object("Thing", 1, 0)
	await look(ann, 1, range(8))
	await look(bob, 1, [8])
	var view := ann.get_object(thing.object_id)
	var moves := record(view.moved)
	for i in 2000:
		thing.send_update("count", [i])
		thing.set_location(1, (i + 1) % 8)
	thing.send_update("setMood", ["dizzy"])
	await until(func(): return view.heard("mood") == ["dizzy"])
	assert_eq(view.heard("count"), range(2000))
	assert_eq([moves.size(), view.zone], [2000, 0])
	var calls: Array = view.calls
	thing.set_location(1, 8)
	await settle()
	assert_eq(calls.back(), ["disabled", null])
	assert_eq(bob.get_object(thing.object_id).heard("mood"), ["dizzy"])
	ai.delete_object(thing)
	await until(func(): return things(bob).is_empty())


func test_ownership_passes_and_ends_with_the_client():
	var thing := ai.create_object("Thing", 1, 5)
	var id := thing.object_id
	ai.set_owner_client(thing, ann.get_meta("id"))
	await look(ann, 1, [5])
	var view := ann.get_object(id)
	ai.set_owner_client(thing, bob.get_meta("id"))
	# Ann cannot know yet, so this is dropped and not punished.
	view.send_update("setColor", [1])
	await settle()
	assert_eq([ann.get_object(id), view.is_owned()], [view, false])
	assert_eq(ann.get_owner_view(id), null)
	assert_true(bob.get_owner_view(id).is_owned())
	assert_eq(thing.get_field("setColor"), [0])
	await until(func(): return view.get_field("setColor") == [0])
	var left := record(ai.client_left)
	var endings := record(bob.disconnected)
	ai.eject(bob.get_meta("id"), "[b]Bye[/b] %s")
	await until(func(): return left and endings)
	assert_eq(left, [[bob.get_meta("id")]])
	assert_eq(endings, [[TandemClientRepository.DISCONNECT_KICKED, "[b]Bye[/b] %s"]])
	assert_eq([thing.get_owner_client(), bob.get_objects().size()], [0, 0])


func test_a_client_that_sends_what_it_may_not_is_ejected_and_nothing_changes():
	var thing := ai.create_object("Thing", 1, 5, {}, true)
	await look(ann, 1, [5])
	var before: Array = thing.calls.duplicate()
	var reasons := {setHp = "may not send setHp", setColor = "owner may send setColor"}
	for field in reasons:
		var cheat := await join(ports[1])
		await look(cheat, 1, [5])
		var endings := record(cheat.disconnected)
		cheat.get_object(thing.object_id).send_update(field, [1])
		cheat.get_object(thing.object_id).send_update("poke", [1])
		await until(func(): return endings)
		assert_eq(endings[0][0], VIOLATION)
		assert_has(endings[0][1], reasons[field])
	var stranger := await connect_client(ports[0])
	var refusals := record(stranger.disconnected)
	var entries := record(stranger.object_entered)
	stranger.add_interest(1, [5])
	await until(func(): return refusals)
	assert_has(refusals[0][1], "not authenticated")
	await settle()
	assert_eq([entries, thing.calls, thing.get_field("setHp")], [[], before, [100]])
	assert_eq(ann.get_object(thing.object_id).heard("hp"), [100])


func test_a_client_that_sends_a_value_out_of_range_is_ejected_and_nothing_changes():
	var thing := ai.create_object("Thing", 1, 5)
	var id := thing.object_id
	await look(ann, 1, [5])
	# The hash takes only the whole part of a float's range, so this client gets in.
	var cheat := make_client()
	var source := FileAccess.get_file_as_string(schema.resource_path)
	cheat.schema = TandemSchema.new()
	cheat.schema.parse(source.replace("float64(0-1)", "float64(0-1.9)"))
	await join(ports[1], cheat)
	await look(cheat, 1, [5])
	var endings := record(cheat.disconnected)
	var ejections := record(servers[1].client_ejected)
	assert_eq(servers[1].get_client_count(), 2)
	for volume in [0.5, 1.5, 0.25]:
		assert_eq(cheat.get_object(id).send_update("setVolume", [volume]), OK)
	await until(func(): return endings and thing.get_field("setVolume"))
	await settle()
	var detail := "The client sent a bad value for setVolume.volume: 1.5 is out of range (0 to 1)."
	assert_eq([endings, ejections], [[[VIOLATION, detail]], [[cheat.get_meta("id"), detail]]])
	assert_eq(servers[1].get_client_count(), 1)
	for view in [thing, ann.get_object(id)]:
		assert_eq(view.get_field("setVolume"), [0.5])


func test_a_view_tells_what_it_may_send():
	var views := await share_a_thing()
	var fields := ["setHp", "setColor", "wave", "nothing"]
	assert_eq(fields.map(views[0].can_send), [true, true, true, false])
	assert_eq(fields.map(views[1].can_send), [false, true, true, false])
	assert_eq(fields.map(views[3].can_send), [false, false, true, false])


func test_a_persistent_object_moves_to_another_ai_with_its_db_fields():
	var other := await start_ai(database)
	await look(ann, 1, [5, 6])
	var thing := ai.create_object("Thing", 1, 5, {setName = "Rex", setMood = "calm"}, true)
	var id := thing.object_id
	thing.set_field("setHp", [42])
	await settle()
	expect_error("loaded in another AI")
	assert_eq(other.load_object(id, 1, 6), null)
	ai.delete_object(thing)
	assert_eq(other.find_object("Thing", "setName", ["Rex"]), id)
	var loaded := other.load_object(id, 1, 6)
	assert_eq([loaded.heard("hp"), loaded.heard("name"), loaded.heard("mood")], [[42], ["Rex"], []])
	await until(func(): return ann.get_object(id) and ann.get_object(id).zone == 6)
	assert_eq(things(ann), {id: 42})

	var passing := other.create_object("Thing", 1, 7)
	for target in [loaded, passing]:
		ai.send_to_object("Thing", target.object_id, "internal", [4])
		await until(func(): return target.heard("internal") == [4])
	other.delete_object(loaded, true)
	assert_eq(ai.find_object("Thing", "setName", ["Rex"]), 0)


func test_an_ai_that_is_freed_takes_only_its_own_objects():
	var other := await start_ai()
	var kept := ai.create_object("Thing", 1, 5).object_id
	var freed := ai.create_object("Thing", 1, 5)
	other.create_object("Thing", 1, 5)
	await look(ann, 1, [5])
	assert_eq(things(ann).size(), 3)
	other.free()
	freed.queue_free()
	await until(func(): return things(ann) == {kept: 100})
