extends Node
## One bot of the soak. It keeps joining the room, and plays whenever it has a player in Arena.

const ROUND_TRIP_MS := 200
const JITTER_MS := 40
const LOSS_PERCENT := 5

var branch: Node
var session: TandemSession
var is_playing := false
## The reason for which it is about to be put out of the room, or -1.
var expected_reason := -1
var corrections := 0

var _soak: NetworkTestCase
var _is_cut_off := false
var _was_client := false
var _pause := 0.0
var _player: Player
var _counted := 0
var _old_scenes := []


func _init(soak: NetworkTestCase, label: String):
	_soak = soak
	name = label


func _ready():
	_start_game()


func _process(delta: float):
	_pause -= delta
	if _was_client and session.get_status() == TandemSession.STATUS_CONNECTING:
		if not _is_cut_off:
			_soak.blame("%s lost its connection" % name, true)
		_restore_link()
	_was_client = session.is_client()
	if session.is_local() and _pause <= 0.0:
		_soak.assert_eq(session.join("%s:%d" % [_soak.LOOPBACK, _soak.port], _soak.PASSWORD), OK)
	_play()


func _exit_tree():
	_free_old_scenes()


func arena() -> Arena:
	return Arena.around(branch)


func is_in_play() -> bool:
	return session.is_client() and not _is_cut_off and expected_reason < 0 and _has_player()


func leave():
	expected_reason = TandemSession.DISCONNECT_QUIT
	session.leave()


## The link is dead until this side has timed out; then the session rejoins by itself.
func lose_link():
	_is_cut_off = true
	session.set_simulation(ROUND_TRIP_MS, JITTER_MS, 100)


## The game ends without a word, API and all, and a new one asks for its slot.
func crash():
	session.set_simulation(0, 0, 100)
	session.left.disconnect(_on_ended)
	_soak.remove_branch(branch)
	_pause = randf_range(0.0, 3.0)
	_start_game()


func _start_game():
	branch = _soak.add_branch(name + "Game")
	session = branch.multiplayer.session
	_was_client = false
	session.player_name = name
	session.player_key = name
	session.joined.connect(_soak.count.bind("joins").unbind(1))
	session.left.connect(_on_ended.bind("left", TandemSession.DISCONNECT_TIMEOUT))
	session.rejected.connect(_on_ended.bind("was rejected", TandemSession.REJECT_UNREACHABLE))
	session.scene_loaded.connect(_free_old_scenes.unbind(1))
	_restore_link()


func _restore_link():
	_is_cut_off = false
	session.set_simulation(ROUND_TRIP_MS, JITTER_MS, LOSS_PERCENT)


func _on_ended(reason: int, detail: String, verb: String, by_silence: int):
	if _soak.is_clearing:
		return
	if verb != "left" or reason != expected_reason:
		_soak.blame("%s %s: %s" % [name, verb, detail], reason == by_silence)
	expected_reason = -1
	_was_client = false
	_pause = randf_range(0.0, 3.0)
	_drop_scene.call_deferred()


## It is kept out of the tree until the next has loaded, as a game's loading screen might.
func _drop_scene():
	for scene in branch.get_children():
		branch.remove_child(scene)
		_old_scenes.append(scene)


func _free_old_scenes():
	for scene in _old_scenes:
		scene.free()
	_old_scenes.clear()


func _has_player() -> bool:
	return is_instance_valid(_player) and _player.is_inside_tree() and _player.is_mine()


func _play():
	if not _has_player():
		var mine := arena().get_players().filter(func(p): return p.is_mine()) if arena() else []
		if mine.is_empty():
			return
		_player = mine[0]
		_counted = 0
	if is_playing != (_player.controls.bot != null):
		_player.controls.bot = Bot.new(_player) if is_playing else null
	var so_far: int = _player.api.world.get_prediction_stats(_player).get("corrections", 0)
	corrections += maxi(so_far - _counted, 0)
	_counted = so_far
