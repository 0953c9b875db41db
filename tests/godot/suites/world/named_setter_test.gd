extends WorldTestCase
## A setter that is declared with `set = function`, also where scripts have no source text.

const Armoured := preload("support/armoured.gd")
const FIXED_FPS := 60
const RELEASE := true


func test_it_runs_inside_the_tree_whatever_its_name():
	var thing := world.spawn(replicated(Armoured.new(), {properties = ["armour", "health"]}))
	build(thing, {armour = 3, health = 4})
	var copy := await arrival(await join(), thing)
	assert_eq([copy.on_entering, copy.armour], [[4, 0], 3])
	assert_true(copy.had_api and not false in copy.had_api)
