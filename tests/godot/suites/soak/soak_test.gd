extends NetworkTestCase
## Arena for a long time, with bots that come and go over a bad link. `ci/soak` sets the length.
##
## The server is the default API and each bot a branch, all in this process and over real sockets.
## So a busy machine slows them all alike, and each client can be laid beside the server.
## A round is play with mishaps; then everything comes to rest, and is compared and measured.

const Guest := preload("guest.gd")
const Memory := preload("memory.gd")
const State := preload("../demos/arena_state.gd")
const TIMEOUT := 600.0
const NEEDS := "unshare"
const PASSWORD := "sesame"
const ARENA := "res://arena/arena.tscn"
const INTERLUDE := "res://crates/crates.tscn"
const MISHAPS := ["lost links", "crashes", "kicks", "leaves"]
const SHORT_FORM := {seconds = 0, bots = 5, round_seconds = 5, tick_rate = 60}
const PATIENCE := 60.0
## A frame this long may make a peer give up waiting, through no fault of Tandem's.
const STARVED_MSEC := 1000

var session: TandemSession
var guests := []
var counts := {}

var _last_frame_msec := 0
var _longest_frame_msec := 0
var _starved_until_msec := 0


func _process(_delta):
	var now := Time.get_ticks_msec()
	var length := now - _last_frame_msec if _last_frame_msec else 0
	_last_frame_msec = now
	_longest_frame_msec = maxi(_longest_frame_msec, length)
	if length >= STARVED_MSEC:
		_starved_until_msec = now + 10_000


func test_bots_come_and_go_and_nothing_diverges_or_grows():
	var given := OS.get_environment("TANDEM_SOAK")
	var plan: Dictionary = JSON.parse_string(given) if given else SHORT_FORM
	Engine.physics_ticks_per_second = plan.tick_rate
	_open_room(plan.bots)
	await _everyone_is_in()
	var start := Time.get_ticks_msec()
	var first_tick := Engine.get_physics_frames()
	var elapsed := func(): return (Time.get_ticks_msec() - start) / 1000.0
	var samples := []
	while samples.is_empty() or (elapsed.call() < plan.seconds and failures.is_empty()):
		await _play(plan.round_seconds, samples.size() % 2 == 0)
		await _everyone_is_in()
		await _compare()
		samples.append(Memory.sample())
		print("round %d ended at %d s: %s" % [samples.size(), elapsed.call(), samples[-1]])

	var rate: float = (Engine.get_physics_frames() - first_tick) / elapsed.call()
	counts.corrections = guests.reduce(func(sum, guest): return sum + guest.corrections, 0)
	print("%d bots for %d s: %s" % [plan.bots, elapsed.call(), counts])
	print("%.1f ticks a second; the longest frame took %d ms" % [rate, _longest_frame_msec])
	print("it ran for %d s, and waited %d s for a processor" % _processor_seconds())
	for happening in MISHAPS + ["rejoins"]:
		assert_has(counts, happening)
	_judge_memory(samples)


func test_the_rule_for_memory_tells_a_leak_from_a_warm_up_and_a_spike():
	var sample := Memory.sample()
	var flat := range(12).map(func(_round): return sample.duplicate())
	flat[0].resident_kb = 0
	flat[-1].objects += 1000
	assert_eq(Memory.leaks(flat), [])
	for measure in Memory.ALLOWANCES:
		var leaking := flat.duplicate(true)
		for i in leaking.size():
			leaking[i][measure] += i * (Memory.ALLOWANCES[measure] + 1)
		assert_eq(Memory.leaks(leaking), [measure])


## The seconds for which the main thread has run, and has waited for a processor.
static func _processor_seconds() -> Array:
	var fields := FileAccess.open("/proc/self/schedstat", FileAccess.READ).get_line().split(" ")
	return [fields[0].to_int() / 1e9, fields[1].to_int() / 1e9]


func count(happening: String, times := 1):
	counts[happening] = counts.get(happening, 0) + times


## A connection ended that should not have. Only a time-out just after a long frame is excused.
func blame(what: String, is_time_out: bool):
	var now := Time.get_ticks_msec()
	if is_time_out and (now < _starved_until_msec or now - _last_frame_msec >= STARVED_MSEC):
		count("time-outs while starved")
		print("starved: ", what)
	else:
		fail(what)


func _open_room(bots: int):
	Engine.max_fps = 30
	own_worlds = true
	# Or else the change of scene would free the runner.
	get_tree().current_scene = null
	after(get_tree().unload_current_scene)
	session = multiplayer.session
	session.dedicated = true
	session.password = PASSWORD
	session.rejoin_seconds = 120
	session.player_rejoined.connect(count.bind("rejoins").unbind(2))
	get_tree().node_added.connect(_on_node_added)
	host_session(self)
	for i in bots:
		guests.append(Guest.new(self, "Bot%d" % i))
		add_child(guests[-1])
	_change_scene(ARENA)


func _on_node_added(node: Node):
	if node is Player and node.multiplayer == multiplayer and not node.is_bot:
		node.get_node("Predictor").event.connect(count.bind("shots of clients").unbind(2))
	# What is only for the eye would take most of the time, so just the first bot has it.
	if node is Player and not guests[0].branch.is_ancestor_of(node):
		_strip_looks.call_deferred(node)
	elif node is Arena and not guests[0].branch.is_ancestor_of(node):
		# Before it enters the tree: Godot 4.6 keeps about 30 bytes of every Control that ever did.
		node.get_node("Hud").free()


func _strip_looks(node):
	if not is_instance_valid(node):
		return
	node.weapons.predictor.event.disconnect(node.weapons._on_event)
	node.get_node("Avatar").set_process(false)
	for part in node.get_node("Avatar").get_children():
		part.free()


func _change_scene(path: String):
	assert_eq(session.change_scene(path), OK)
	count("scene changes")


## The scene changes come in the first half, so that what is compared has a history.
func _play(seconds: float, changes_scene: bool):
	_set_playing(true)
	var pause := roundi(seconds * Engine.physics_ticks_per_second / 10.0)
	for step in 10:
		await ticks(randi_range(pause >> 1, pause + (pause >> 1)))
		if changes_scene and step in [2, 3]:
			_change_scene(INTERLUDE if step == 2 else ARENA)
		if step < 8:
			await _cause(_rarest_mishap())
	await until(func(): return "shots of clients" in counts, PATIENCE)
	_set_playing(false)


func _rarest_mishap() -> String:
	var rarer := func(a, b): return b if counts.get(b, 0) < counts.get(a, 0) else a
	return MISHAPS.reduce(rarer)


func _cause(mishap: String):
	var candidates := func(): return guests.filter(func(guest): return guest.is_in_play())
	await until(candidates, PATIENCE, "for any bot to be in")
	var guest: Guest = candidates.call().pick_random()
	count(mishap)
	match mishap:
		"lost links":
			guest.lose_link()
		"crashes":
			guest.crash()
		"leaves":
			guest.leave()
		"kicks":
			guest.expected_reason = TandemSession.DISCONNECT_KICKED
			assert_eq(session.kick(guest.branch.multiplayer.get_unique_id()), OK)


func _set_playing(playing: bool):
	for guest in guests:
		guest.is_playing = playing
	var arena := Arena.around(self)
	for each in get_tree().get_nodes_in_group("arenas"):
		State.run_platform(each, playing)
	for player in arena.get_players():
		if player.is_bot:
			player.controls.bot = Bot.new(player) if playing else null


func _everyone_is_in():
	var all_in := func():
		var loaded := session.get_players().filter(
			func(each): return each.connected and each.loaded
		)
		return loaded.size() == guests.size() and guests.all(func(guest): return guest.is_in_play())
	await until(all_in, PATIENCE, "for every bot to be back")


## Once the server is at rest, every client must come to the same objects and the same roster.
func _compare():
	var arena := Arena.around(self)
	_set_playing(false)
	await State.come_to_rest(self, arena)
	assert_eq(arena.get_players().size(), guests.size() + arena.bots, "players")
	for guest in guests:
		for i in 30:
			if not _difference(guest, arena):
				break
			await ticks(Engine.physics_ticks_per_second)
		assert_eq(_difference(guest, arena), "", guest.name)
		count("comparisons")
	count("kills", arena.get_players().reduce(func(sum, player): return sum + player.kills, 0))


func _difference(guest: Guest, arena: Arena) -> String:
	if not guest.is_in_play():
		return "it is not in the game"
	if _roster(guest.session) != _roster(session):
		return "the roster is %s, not %s" % [_roster(guest.session), _roster(session)]
	return State.difference(State.capture(guest.arena()), State.capture(arena))


func _roster(of: TandemSession) -> Array:
	var rows := of.get_players().map(func(p): return [p.uid, p.id, p.name, p.connected, p.loaded])
	rows.sort()
	return rows


func _judge_memory(samples: Array):
	if samples.size() < Memory.FEWEST_SAMPLES:
		print("memory is not judged in under %d rounds" % Memory.FEWEST_SAMPLES)
		return
	for measure in Memory.ALLOWANCES:
		print(
			(
				"%s: %d in the middle third, %d in the last"
				% ([measure] + Memory.medians(samples, measure))
			)
		)
	assert_eq(Memory.leaks(samples), [], "what grew")
