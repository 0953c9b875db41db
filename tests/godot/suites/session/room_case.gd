extends NetworkTestCase
## What the session's suites share: sessions whose story is written down.

var _stories := {}


## Returns the session of a new branch, with these properties.
func make(properties := {}) -> TandemSession:
	var branch := add_branch()
	var session: TandemSession = branch.multiplayer.session
	session.set_meta("branch", branch)
	session.bind_address = LOOPBACK
	session.broadcast_enabled = false
	for key in properties:
		assert_has(session, key)
		session.set(key, properties[key])
	var story := []
	_stories[session.get_instance_id()] = story
	session.joined.connect(func(_peer): story.append("joined"))
	session.rejected.connect(func(why, detail): story.append_array(["rejected", why, detail]))
	session.left.connect(func(why, detail): story.append_array(["left", why, detail]))
	return session


func open(properties := {}) -> TandemSession:
	var session := make(properties)
	port = free_port()
	assert_eq(session.host(port), OK)
	return session


func address() -> String:
	return "%s:%d" % [LOOPBACK, port]


## Tries to join, and waits for the verdict.
func knock(properties := {}, password := "", where := "") -> TandemSession:
	var session := make(properties)
	assert_eq(session.join(where if where else address(), password), OK)
	await until(func(): return not story(session).is_empty(), 40.0)
	return session


func enter(properties := {}, password := "", where := "") -> TandemSession:
	var session := await knock(properties, password, where)
	assert_eq(story(session), ["joined"])
	return session


## Each joined, rejected and left so far, the last two with their reason and detail.
func story(session: TandemSession) -> Array:
	return _stories[session.get_instance_id()]


func branch_of(session: TandemSession) -> Node:
	return session.get_meta("branch")


func api(session: TandemSession) -> TandemMultiplayer:
	return branch_of(session).multiplayer


func id(session: TandemSession) -> int:
	return api(session).get_unique_id()


func column(session: TandemSession, key: String) -> Array:
	return session.get_players().map(func(player): return player[key])


func assert_rejected(session: TandemSession, reason: int, words: String):
	await frames(10)
	_assert_ending(session, ["rejected", reason], words)


func assert_left(session: TandemSession, reason: int, words: String):
	await until(func(): return "left" in story(session), 40.0)
	await frames(10)
	_assert_ending(session, ["joined", "left", reason], words)


## Changes a project setting for the rest of the test.
func override(setting: String, value: Variant):
	assert_true(ProjectSettings.has_setting(setting), setting)
	after(ProjectSettings.set_setting.bind(setting, ProjectSettings.get_setting(setting)))
	ProjectSettings.set_setting(setting, value)


func _assert_ending(session: TandemSession, expected: Array, words: String):
	if assert_eq(story(session).slice(0, -1), expected, str(story(session))):
		assert_has(story(session)[-1], words)
	assert_eq(session.get_status(), TandemSession.STATUS_LOCAL)
