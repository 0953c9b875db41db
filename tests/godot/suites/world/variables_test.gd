extends WorldTestCase
## The server sees each change of a script's variable, wherever the engine keeps that.

const FIXED_FPS := 60
const RELEASE := true


class Base:
	extends Node3D

	static var shared := 0

	@export_group("Looks")
	@export var tint := Color.WHITE
	var inherited := 0
	var hidden := 0


class Derived:
	extends Base

	@export_group("More")
	@export var title := ""
	var tag := &""
	var area := Rect2()
	var anything = 1
	var doubled: int:
		get:
			return 2 * hidden
	var tripled: int:
		get = triple

	func triple() -> int:
		return 3 * hidden


class Other:
	extends Node3D

	var before := "in another place"
	var inherited := 0


func script_of(source: String) -> GDScript:
	var script := GDScript.new()
	script.source_code = source
	script.reload()
	return script


func changes_of(thing: Node) -> Array:
	return record(thing.find_children("*", "TandemReplica", false, false)[0].property_changed)


func test_each_kind_of_variable_reaches_a_client():
	var names := ["tint", "inherited", "title", "tag", "area", "anything", "visible"]
	var thing := world.spawn(replicated(Derived.new(), {properties = names}))
	var copy := await arrival(await join(), thing)
	var values := [Color.RED, 7, "Sir", &"foe", Rect2(1, 2, 3, 4), [1], false]
	for index in names.size():
		thing.set(names[index], values[index])
		await until(func(): return _is_same(copy.get(names[index]), values[index]))
	thing.anything.append(2)
	await until(func(): return copy.anything.size() == 2)
	assert_eq(names.map(copy.get), names.map(thing.get))


func test_a_text_that_is_edited_in_place_is_seen_each_time():
	var thing := world.spawn(replicated(Derived.new(), {properties = ["title"]}))
	thing.title = "abc".repeat(2)
	await ticks(3)
	var changes := changes_of(thing)
	for letter in "xyz":
		thing.title[0] = letter
		await ticks(2)
	assert_eq(changes, [["title", "abcabc"], ["title", "xbcabc"], ["title", "ybcabc"]])


func test_a_getter_and_a_static_variable_are_asked():
	Base.shared = 0
	var thing := world.spawn(
		replicated(Derived.new(), {properties = ["doubled", "tripled", "shared"]})
	)
	await ticks(3)
	var changes := changes_of(thing)
	thing.hidden = 1
	await ticks(2)
	Base.shared = 1
	await ticks(2)
	assert_eq(changes, [["doubled", 0], ["tripled", 0], ["shared", 0]])


func test_it_follows_a_node_that_is_given_another_script():
	var thing := world.spawn(replicated(Derived.new(), {properties = ["inherited"]}))
	await ticks(3)
	var changes := changes_of(thing)
	for number in range(1, 7):
		thing.set_script(Other if number % 2 else Derived)
		thing.inherited = number - 1
		await ticks(2)
		thing.inherited = number
		await ticks(2)
	assert_eq(changes, range(6).map(func(old): return ["inherited", old]))


func test_it_follows_a_script_that_is_reloaded():
	var script := script_of("extends Node3D\nvar score := 0\nvar other := 0")
	var thing := world.spawn(replicated(script.new(), {properties = ["score"]}))
	await ticks(3)
	if OS.is_debug_build():
		script.source_code = "extends Node3D\nvar other := 0\nvar score := 0"
		script.reload(true)
		await ticks(2)
	var changes := changes_of(thing)
	thing.score = 5
	await ticks(2)
	assert_eq(changes, [["score", 0]])
