extends WorldTestCase
## A large container costs what changes in it, and no change to it is missed.

const FIXED_FPS := 60
const Chunk := preload("res://suites/manual/chunk.gd")
const LISTED := {properties = ["anything", "health"]}
const BY_OWNER := {properties = ["anything"], state_authority = TandemReplica.AUTHORITY_OWNER}

var client: Node


class Counted:
	extends Node

	var reads := 0
	var items := {}:
		get:
			reads += 1
			return items


func before_each():
	super()
	client = await join(TYPICAL)


func stock(count: int) -> Dictionary:
	var items := {}
	for i in count:
		items["item_%d" % i] = i
	return items


## The bytes that the client sends and receives while [param change] runs in each tick of a second.
func cost_of(change: Callable) -> int:
	var link := link_of(client)
	var before := link.bytes_received + link.bytes_sent
	for tick in 60:
		change.call(tick)
		await ticks(1)
	return link.bytes_received + link.bytes_sent - before


## Their order and types count too.
func same_bytes(copy: Node, original: Node) -> void:
	await until(func(): return var_to_bytes(copy.anything) == var_to_bytes(original.anything))
	assert_eq(typeof(copy.anything), typeof(original.anything))


func test_edits_cost_little_and_reach_a_late_joiner():
	var thing := world.spawn(replicated(Thing.new(), LISTED))
	var copy := await arrival(client, thing)
	var edit_dictionary := func(tick):
		thing.anything.erase("item_%d" % (tick * 31))
		thing.anything["item_%d" % (tick * 17 + 1)] = -1000
		thing.anything[tick] = "new"
	var edit_array := func(tick):
		thing.anything.remove_at(tick * 7)
		thing.anything.insert(1900 - tick * 13, tick)
	var values := [stock(2000), range(2000), PackedFloat32Array(range(2000))]
	for value in values:
		thing.anything = value
		await same_bytes(copy, thing)
		var late := dial(HARSH)
		assert_between(
			await cost_of(edit_dictionary if value is Dictionary else edit_array), 1, 10000
		)
		await same_bytes(copy, thing)
		await same_bytes(await arrival(late, thing), thing)


func test_tiles_are_erased_and_set_without_a_complaint():
	var scene := replicated(
		Node2D.new(),
		{properties = ["Tiles:tile_map_data"]},
		[build(TileMapLayer.new(), {name = "Tiles"})]
	)
	var level := world.spawn(scene)
	var tiles: TileMapLayer = level.get_node("Tiles")
	var copy: TileMapLayer = (await arrival(client, level)).get_node("Tiles")
	copy.set_cell(Vector2i(20, 5), 0, Vector2i.ZERO)
	for i in 2000:
		tiles.set_cell(Vector2i(i % 50 - 25, floori(i / 50.0)), 0, Vector2i(i % 7, 0))
	await seconds(1)
	var edit := func(tick):
		tiles.erase_cell(Vector2i(tick % 20, 3))
		tiles.set_cell(Vector2i((tick + 10) % 20, 3), 1, Vector2i(tick, 1))
	assert_between(await cost_of(edit), 1, 10000)
	await seconds(4)
	var cells := func(layer: TileMapLayer):
		var all := {}
		for cell in layer.get_used_cells():
			all[cell] = [layer.get_cell_source_id(cell), layer.get_cell_atlas_coords(cell)]
		return all
	assert_eq(cells.call(copy).size(), 1990)
	assert_true(cells.call(copy) == cells.call(tiles))


func test_an_owner_and_the_server_both_edit_cheaply():
	var watching := await join(HARSH)
	var thing := world.spawn(
		replicated(Thing.new(), BY_OWNER), id_of(client), null, null, {anything = stock(2000)}
	)
	var own := await arrival(client, thing)
	own.anything.first_report = "is whole"
	for editor in [own, thing]:
		await seconds(1)
		var edit := func(tick): editor.anything["item_%d" % (tick * 30)] += 5
		assert_between(await cost_of(edit), 1, 10000)
		await seconds(1)
	world.set_owner_peer(thing, 1)
	await seconds(1)
	for node in [thing, own, copy_of(watching, thing)]:
		assert_eq([node.anything.item_0, node.anything.item_1770], [10, 1780])
		await same_bytes(node, thing)


func test_a_clients_own_edit_spoils_no_later_patch():
	allow_error('this client changed "anything"')
	var thing := world.spawn(
		replicated(Thing.new(), LISTED), 1, null, null, {anything = stock(500)}
	)
	var copy := await arrival(client, thing)
	copy.anything.erase("item_3")
	await seconds(3)
	assert_eq(copy.anything.get("item_3"), 3)
	copy.anything.item_4 = "mine"
	thing.anything.item_400 = 0
	await until(func(): return copy.anything.item_400 == 0)
	assert_eq(copy.anything, thing.anything)


func test_what_changed_out_of_sight_is_there_on_return():
	var thing := world.spawn(
		replicated(Thing.new(), LISTED), 1, null, null, {anything = stock(500)}
	)
	await arrival(client, thing)
	for visible in [false, true]:
		thing.get_child(0).set_visible_to(id_of(client), visible)
		await cost_of(func(tick): thing.anything[tick] = visible)
	await same_bytes(await arrival(client, thing), thing)


func test_changes_that_a_hash_or_a_comparison_would_miss_arrive():
	var thing := world.spawn(replicated(Thing.new(), LISTED))
	var copy := await arrival(client, thing)
	assert_eq("ab".hash(), "bA".hash(), "these collide")
	thing.anything = stock(100).merged({deep = [[{bytes = PackedByteArray([1])}]]})
	for value in ["ab", "bA", &"bA", 0.0, -1.0 * 0.0, 0, false, "é語😀", &"", Vector3i(1, 2, 3)]:
		thing.anything.item_50 = value
		await same_bytes(copy, thing)
	thing.anything.deep[0][0].bytes[0] = 2
	await same_bytes(copy, thing)
	thing.anything.erase("item_0")
	thing.anything.item_0 = 0
	await same_bytes(copy, thing)


func test_the_manuals_chunk_sends_what_it_announces():
	var scene := replicated(Chunk.new(), {announced_properties = ["blocks"]})
	var chunk := world.spawn(scene)
	var copy := await arrival(client, chunk)
	for kind in [1, 2]:
		chunk.place_block(Vector3i.UP, kind)
		await until(func(): return copy.blocks.get(Vector3i.UP) == kind)
	chunk.blocks[Vector3i.DOWN] = 3
	await seconds(1)
	assert_eq(copy.blocks.size(), 1)
	chunk.place_block(Vector3i.LEFT, 4)
	await agreement(copy, chunk, "blocks")
	await agreement(await arrival(await join(), chunk), chunk, "blocks")


func test_an_announced_property_is_read_only_when_it_is_announced():
	for authority in [TandemReplica.AUTHORITY_SERVER, TandemReplica.AUTHORITY_OWNER]:
		var settings := {announced_properties = ["items"], state_authority = authority}
		var original := world.spawn(replicated(Counted.new(), settings), id_of(client))
		var both := [original, await arrival(client, original)]
		if authority == TandemReplica.AUTHORITY_OWNER:
			both.reverse()
		await seconds(1)
		both[0].items.gold = 5
		both[0].reads = 0
		await seconds(1)
		# A client's audit reads what it has been sent now and then.
		assert_between(both[0].reads, 0, authority * 2)
		both[0].get_child(0).announce_change("items")
		await until(func(): return both[1].items == {gold = 5})


func test_announcing_what_is_not_listed_is_an_error():
	expect_error("it is not in the replica's announced_properties")
	var thing := world.spawn(replicated(Thing.new(), LISTED))
	thing.get_child(0).announce_change("health")
	assert_eq((await arrival(client, thing)).health, 100)
