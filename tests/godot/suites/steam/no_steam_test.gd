extends "../session/room_case.gd"
## Without a Steam client. `ci/test steam` runs this against a build that has the feature.


func test_each_use_of_steam_says_what_is_missing():
	var has_feature := FileAccess.file_exists("res://addons/tandem/bin/libsteam_api.so")
	var reason := "Steam is not running" if has_feature else "has no Steam support"
	var session := make({transport = TandemSession.TRANSPORT_STEAM})
	expect_error(reason)
	for call in [session.host, session.join.bind("steam:42"), session.begin_search]:
		assert_eq(call.call(), ERR_UNAVAILABLE)
		assert_has(session.get_last_error(), reason)
	expect_error("not in a room on Steam")
	assert_eq([session.invite_friends(), session.get_lobby_id()], [ERR_UNAVAILABLE, 0])
	await frames(2)
	assert_eq(story(session), [])
	session.transport = TandemSession.TRANSPORT_ENET
	assert_eq(session.host(free_port()), OK)
