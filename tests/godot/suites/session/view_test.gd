extends "room_case.gd"
## A player who takes a held slot back sees what it saw before, and no more.

const PAWN := preload("pawn.tscn")


func test_what_was_hidden_stays_hidden_and_the_view_is_kept():
	var host := open({rejoin_seconds = 30.0})
	var world := api(host).world
	var first := id(await enter({player_key = "one player"}))
	var things := [0, 0, 0, 0, 100].map(func(x): return world.spawn(PAWN, 1, Vector3(x, 0, 0)))
	var replicas := things.map(func(it): return it.find_children("*", "TandemReplica")[0])
	world.set_view(first, Vector3.ZERO, 10.0)
	replicas[1].set_visible_to(first, false)
	replicas[2].set_visible_to(0, false)
	replicas[2].set_visible_to(first, true)
	replicas[3].set_visible_to(first, false)
	branch_of(host).remove_child(things[3])
	await ticks(2)

	for turn in 2:
		var again := api(await enter({player_key = "one player"})).world
		if turn == 1:
			branch_of(host).add_child(things[3], true)
		var last := world.spawn(PAWN)
		await until(func(): return again.get_node_by_net_id(world.get_net_id(last)) != null)
		var has := func(it): return again.get_node_by_net_id(world.get_net_id(it)) != null
		assert_eq([0, 1, 2, 4].filter(func(index): return has.call(things[index])), [0, 2])
		assert_false(turn == 1 and has.call(things[3]))


func test_a_replica_outside_the_tree_takes_what_is_set_after_a_rejoin():
	var host := open({rejoin_seconds = 30.0})
	var world := api(host).world
	var first := id(await enter({player_key = "one player"}))
	var things := [world.spawn(PAWN), PAWN.instantiate(), PAWN.instantiate()]
	branch_of(host).remove_child(things[0])
	var replicas := things.map(func(it): return it.find_children("*", "TandemReplica")[0])
	for replica in replicas:
		replica.set_visible_to(0, false)
		replica.set_visible_to(first, true)
	await ticks(2)

	var again := await enter({player_key = "one player"})
	replicas[0].set_visible_to(id(again), false)
	replicas[1].set_visible_to(id(again), false)
	for thing in things:
		branch_of(host).add_child(thing, true)
	var last := world.spawn(PAWN)
	var has := func(it): return api(again).world.get_node_by_net_id(world.get_net_id(it)) != null
	await until(has.bind(last))
	assert_eq(things.map(has), [false, false, true])
