extends TestCase
## What has been released keeps working.

const Listing := preload("listing.gd")

const SPAWN := "method W.spawn(scene: PackedScene, at: Vector2 = Vector2(0, 1)) -> Node"
const KICK := "method W.kick(peer: int) -> void"
const RATE := "property W.rate: float = 1.0, stored"
const TICK := "property W.tick: int, read-only"
const LEFT := "signal W.left(peer: int)"


func test_the_api_keeps_every_recorded_line():
	var recorded := Listing.recorded()
	var current := Listing.current()
	# ci/api names the file to bring up to date.
	var target := OS.get_environment("TANDEM_RECORD_API")
	var breaks := Listing.breaks(recorded, current)
	for sentence in breaks:
		fail(sentence)
	if target and not breaks:
		FileAccess.open(target, FileAccess.WRITE).store_string(Listing.merge(recorded, current))
	for line in current.filter(func(line): return line not in recorded):
		print("recorded: " if target and not breaks else "not yet recorded by ci/api: ", line)
	assert_true(recorded.size() > 400 or not target.is_empty(), "the listing is cut short")


func test_the_loss_of_any_line_is_a_break():
	var current := Listing.current()
	assert_eq(Listing.breaks(current, current), [])
	assert_eq(Listing.breaks(current, []).size(), current.size())
	for kind in Listing.KINDS:
		var line: String = current.filter(func(line): return line.begins_with(kind + " "))[0]
		var rest := current.filter(func(other): return other != line)
		assert_eq(Listing.breaks(current, rest), ["removed: " + line])


func test_a_change_that_stops_a_game_is_a_break():
	for change in [
		[SPAWN, "PackedScene", "String"],
		[SPAWN, "(0, 1)", "(0, 2)"],
		[SPAWN, " = Vector2(0, 1)", ""],
		[SPAWN, ", at: Vector2 = Vector2(0, 1)", ""],
		[SPAWN, "-> Node", "-> void"],
		[SPAWN + ", static", ", static", ""],
		[KICK, "int", "int, why: String"],
		[RATE, "1.0", "2.0"],
		[RATE, "float", "int"],
		[RATE, ", stored", ""],
		[RATE, "stored", "read-only"],
		[LEFT, "int", "int, why: String"],
		["virtual W._made() -> void", "()", "(by: int)"],
		["class W extends Node", "Node", "RefCounted"],
		["class W extends Node in res://a.gd", "a.gd", "b.gd"],
		["class W extends Node", "Node", "Node, which only Tandem makes"],
		["constant W.A = 1", "1", "2"],
		["setting tandem/a: int = 1", "1", "2"],
	]:
		var changed: String = change[0].replace(change[1], change[2])
		assert_eq(Listing.breaks([change[0]], [changed]).size(), 1, changed)


func test_a_change_that_only_allows_more_is_none():
	for change in [
		[SPAWN, "scene:", "packed:"],
		[KICK, "int", 'int, why: String = ""'],
		[KICK, "int", "int = 0"],
		[KICK, "void", "Error"],
		[TICK, ", read-only", " = 0"],
		[LEFT, "peer", "id"],
	]:
		var changed: String = change[0].replace(change[1], change[2])
		assert_eq(Listing.breaks([change[0]], [changed, RATE]), [], changed)


func test_recording_only_adds_lines():
	var wider := KICK.replace("int", "int = 0")
	var text := Listing.merge([KICK, LEFT], [wider, RATE])
	assert_eq(text.trim_prefix(Listing.HEADER), "\n".join(["", RATE, LEFT, wider, KICK, ""]))
