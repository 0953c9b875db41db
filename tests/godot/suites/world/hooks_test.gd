extends PredictionTestCase
## The functions that Tandem calls, as C# spells them, and misspelt.

const FIXED_FPS := 60
const INPUT := "extends TandemInput\n@export var push := 0.0\nfunc %s():\n\tpush = 2.0\n"
const MOVER := "extends Node3D\nfunc %s(input, delta):\n\tposition.x += input.push * delta\n"


func scripted(source: String) -> Node:
	var script := GDScript.new()
	script.source_code = '@warning_ignore_start("untyped_declaration")\n' + source
	script.reload()
	return script.new()


func mover(tick: String, gather: String, more := "") -> PackedScene:
	var parts := [TandemPredictor.new(), scripted(INPUT % gather + more)]
	return replicated(scripted(MOVER % tick), {}, parts)


func test_the_names_of_csharp_are_called():
	client = await join(TYPICAL)
	runner = world.spawn(mover("_TandemTick", "_Gather"), id_of(client))
	own = await arrival(client, runner)
	await until(func(): return runner.position.x > 1.0)
	assert_true(own.position.x > runner.position.x, "the owner is ahead")


func test_a_misspelt_tick_function_is_named():
	allow_error("needs a function _tandem_tick")
	var meant := {
		_tandem_tik = "_tandem_tick",
		tandem_tick = "_tandem_tick",
		TandemTick = "_TandemTick",
		_Tandem_Tick = "_TandemTick",
	}
	for written in meant:
		var text := (
			" %s() is never called by Tandem. Did you mean %s()?" % [written, meant[written]]
		)
		expect_error(text)
		var node := world.spawn(mover(written, "_gather"), 1)
		await ticks(3)
		node.free()


func test_a_misspelt_gather_is_named():
	for written in ["gather", "_gahter", "_gather_input", "Gather", "_GatherInput"]:
		expect_error(" %s() is never called by Tandem" % written)
		var node := world.spawn(mover("_tandem_tick", written), 1)
		await ticks(3)
		node.free()


func test_a_function_that_the_script_calls_itself_is_no_mistake():
	var node := world.spawn(mover("_tandem_tick", "gather", "func _process(_d):\n\tgather()\n"), 1)
	await until(func(): return node.position.x > 0.1)
