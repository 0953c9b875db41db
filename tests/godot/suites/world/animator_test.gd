extends WorldTestCase
## Animations are the same on every peer.

const FIXED_FPS := 60


class Figure:
	extends Node2D

	var steps := 0
	var on_tick: Callable

	func step() -> void:
		steps += 1

	func _tandem_tick(input, _delta: float) -> void:
		if on_tick and not multiplayer.world.is_replaying():
			on_tick.call(self, input)


## Each moves the child "Body" along its own stretch of x, a pixel a second.
func library() -> AnimationLibrary:
	var all := AnimationLibrary.new()
	var rows := [["idle", 3.0, 1], ["run", 2.0, 1], ["hit", 1.0, 0], ["sway", 1.0, 2]]
	for row in rows:
		var animation := Animation.new()
		animation.length = row[1]
		animation.loop_mode = row[2]
		animation.add_track(Animation.TYPE_VALUE)
		animation.track_set_path(0, "Body:position:x")
		animation.track_set_interpolation_loop_wrap(0, false)
		for time in [0.0, row[1]]:
			animation.track_insert_key(0, time, 100.0 * rows.find(row) + time)
		if row[0] == "hit":
			animation.add_track(Animation.TYPE_METHOD)
			animation.track_set_path(1, ".")
			for time in [0.0, 0.2]:
				animation.track_insert_key(1, time, {method = "step", args = []})
		all.add_animation(row[0], animation)
	return all


func clip(animation: String) -> AnimationNodeAnimation:
	var node := AnimationNodeAnimation.new()
	node.animation = animation
	return node


func machine(states: Dictionary, type := 0) -> AnimationNodeStateMachine:
	var made := AnimationNodeStateMachine.new()
	made.state_machine_type = type
	for state in states:
		made.add_node(state, states[state])
	var first := AnimationNodeStateMachineTransition.new()
	first.advance_mode = AnimationNodeStateMachineTransition.ADVANCE_MODE_AUTO
	made.add_transition("Start", states.keys()[0], first)
	for from in states:
		for to in states.keys().filter(func(to): return to != from):
			var transition := AnimationNodeStateMachineTransition.new()
			transition.xfade_time = 0.0 if states[to] is AnimationNodeStateMachine else 0.2
			made.add_transition(from, to, transition)
	return made


## [param main], then a time scale, then the one-shot "shot".
func blend_tree(main: AnimationNode) -> AnimationNodeBlendTree:
	var tree := AnimationNodeBlendTree.new()
	var nodes := {
		main = main, pace = AnimationNodeTimeScale.new(), shot = AnimationNodeOneShot.new()
	}
	nodes.hit = clip("hit")
	for key in nodes:
		tree.add_node(key, nodes[key])
	for link in [
		["pace", 0, "main"], ["shot", 0, "pace"], ["shot", 1, "hit"], ["output", 0, "shot"]
	]:
		tree.connect_node.callv(link)
	return tree


func figure(root: AnimationRootNode = null, settings := {}, owner := 1, parts := []) -> Node:
	var mixer: AnimationMixer = AnimationPlayer.new()
	if root:
		mixer.free()
		mixer = build(AnimationTree.new(), {tree_root = root})
	mixer.name = "Mixer"
	mixer.add_animation_library("", library())
	parts.append(build(Node2D.new(), {name = "Body"}))
	parts.append_array([mixer, build(TandemAnimator.new(), {animation = ^"../Mixer"})])
	return world.spawn(replicated(Figure.new(), settings, parts), owner)


func pose(node: Node) -> float:
	return node.get_node("Body").position.x


## Asserts that for a while the client shows what the server did at the client's view time.
func assert_in_step(client: Node, original: Node, what := "", count := 15) -> void:
	var past := {}
	var errors := []
	for i in count + 30:
		await frames(1)
		past[world.tick] = pose(original)
		var then := roundi(world_of(client).get_view_time())
		if then in past and copy_of(client, original):
			errors.append(absf(pose(copy_of(client, original)) - past[then]))
	errors.sort()
	assert_true(errors.size() >= count, what)
	# The frames around a wrap are far apart, however close in time.
	assert_true(errors[errors.size() * 2 / 3] < 0.09, "%s: %s" % [what, errors])


func test_a_player_is_followed_through_all_that_a_script_can_do():
	var client := await join(TYPICAL)
	var original := figure()
	var player: AnimationPlayer = original.get_node("Mixer")
	var changes := record(original.get_node("TandemReplica").property_changed)
	for order in [
		["play", "idle"],
		["play", "run", -1, 0.5],
		["seek", 1.5],
		["pause"],
		["seek", 0.25, true],
		["play_backwards", "idle"],
		["set_speed_scale", 0.5],
		["play", "sway"],
		["stop"],
	]:
		player.callv(order[0], order.slice(1))
		await assert_in_step(client, original, str(order))
		assert_eq(copy_of(client, original).get_node("Mixer").is_playing(), player.is_playing())
	assert_eq(changes, [])


func test_each_play_calls_its_methods_and_finishes_once():
	var client := await join(TYPICAL)
	var original := figure()
	var copy := await arrival(client, original)
	await seconds(1)
	var finished := record(copy.get_node("Mixer").animation_finished)
	for i in 3:
		original.get_node("Mixer").play("hit")
		await seconds(1.5)
	assert_eq([copy.steps, original.steps, finished.size()], [6, 6, 3])


func test_late_joiners_find_a_player_in_a_loop_and_at_an_end():
	var figures := [figure(), figure()]
	figures[0].get_node("Mixer").play("idle")
	figures[1].get_node("Mixer").play("hit")
	await seconds(7.3)
	var client := await join(TYPICAL)
	await seconds(1)
	for original in figures:
		await assert_in_step(client, original)
	assert_eq(copy_of(client, figures[1]).steps, 0)


func test_nothing_is_sent_while_animations_just_play():
	var client := await join(TYPICAL)
	var figures := [figure(), figure(blend_tree(machine({idle = clip("idle")})))]
	figures[0].get_node("Mixer").play("run")
	await seconds(2)
	var bytes := func(): return world_of(client).get_traffic().map(func(it): return it.bytes)
	var before: Array = bytes.call()
	await seconds(10)
	assert_eq(bytes.call(), before)
	assert_eq(before.size(), 2)


func test_a_tree_has_its_parameters_states_and_one_shots_everywhere():
	var client := await join(TYPICAL)
	var original := figure(blend_tree(machine({idle = clip("idle"), run = clip("run")})))
	var tree: AnimationTree = original.get_node("Mixer")
	var copy := await arrival(client, original)
	var playback = copy.get_node("Mixer")["parameters/main/playback"]
	await assert_in_step(client, original, "idle")
	tree["parameters/main/playback"].travel("run")
	await until(func(): return playback.get_current_node() == "run")
	assert_eq(playback.get_fading_from_node(), &"idle")
	await seconds(0.3)
	tree["parameters/pace/scale"] = 0.25
	await assert_in_step(client, original, "slow")
	assert_eq(copy.get_node("Mixer")["parameters/pace/scale"], 0.25)
	for i in 3:
		tree["parameters/shot/request"] = AnimationNodeOneShot.ONE_SHOT_REQUEST_FIRE
		await assert_in_step(client, original, "shot", 10)
	await seconds(2)
	assert_eq([copy.steps, original.steps], [6, 6])
	assert_false(copy.get_node("Mixer")["parameters/shot/active"])


func test_late_joiners_find_each_kind_of_tree_where_it_is():
	var switch := AnimationNodeTransition.new()
	var switched := blend_tree(switch)
	for input in ["idle", "run"]:
		switch.add_input(input)
		switched.add_node(input, clip(input))
		switched.connect_node("main", switch.get_input_count() - 1, input)
	var inner := machine({sway = clip("sway"), run = clip("run")}, 1)
	var trees := {
		plain = figure(blend_tree(clip("idle"))),
		nested = figure(machine({idle = clip("idle"), inner = inner})),
		switched = figure(switched),
	}
	await seconds(1.1)
	trees.plain.get_node("Mixer")["parameters/pace/scale"] = 0.5
	trees.nested.get_node("Mixer")["parameters/playback"].travel("inner")
	trees.switched.get_node("Mixer")["parameters/main/transition_request"] = "run"
	await seconds(0.7)
	trees.nested.get_node("Mixer")["parameters/inner/playback"].travel("run")
	await seconds(5.2)
	var client := await join(TYPICAL)
	await seconds(1)
	for kind in trees:
		await assert_in_step(client, trees[kind], kind)


func test_groups_blend_spaces_and_automatic_transitions_follow_over_a_harsh_link():
	var space := AnimationNodeBlendSpace1D.new()
	space.add_blend_point(clip("idle"), 0.0)
	space.add_blend_point(clip("run"), 1.0)
	var group := machine({sway = clip("sway"), run = clip("run")}, 2)
	group.add_transition("sway", "End", AnimationNodeStateMachineTransition.new())
	var root := machine({move = space, hit = clip("hit"), group = group})
	for index in root.get_transition_count():
		var ends := [root.get_transition_from(index), root.get_transition_to(index)]
		if ends == [&"hit", &"move"]:
			root.get_transition(index).advance_mode = 2
			root.get_transition(index).switch_mode = 2
	root.remove_transition("hit", "group")
	root.remove_transition("group", "hit")
	var client := await join(HARSH)
	var original := figure(root)
	var tree: AnimationTree = original.get_node("Mixer")
	var copy: AnimationTree = (await arrival(client, original)).get_node("Mixer")
	await seconds(1)
	tree["parameters/move/blend_position"] = 1.0
	await agreement(copy, tree, "parameters/move/blend_position")
	tree["parameters/playback"].travel("hit")
	await seconds(2.5)
	assert_eq(copy["parameters/playback"].get_current_node(), &"move")
	await assert_in_step(client, original, "back")
	for state in ["group/sway", "group/run"]:
		tree["parameters/playback"].travel(state)
		await seconds(1)
		await assert_in_step(client, original, state)
	var late := await join(HARSH)
	await seconds(2)
	await assert_in_step(late, original, "late")


func test_a_seek_in_a_tree_is_followed():
	var root := AnimationNodeBlendTree.new()
	root.add_node("idle", clip("idle"))
	root.add_node("seek", AnimationNodeTimeSeek.new())
	root.connect_node("seek", 0, "idle")
	root.connect_node("output", 0, "seek")
	var client := await join(TYPICAL)
	var original := figure(root)
	for position in [2.0, 0.0, 1.5]:
		await seconds(0.5)
		original.get_node("Mixer")["parameters/seek/seek_request"] = position
		await assert_in_step(client, original, str(position))


func test_a_one_shot_is_joined_in_the_middle_without_its_earlier_calls():
	var client := await join(TYPICAL)
	await seconds(1)
	var original := figure(blend_tree(clip("idle")))
	original.get_node("TandemReplica").set_visible_to(0, false)
	original.get_node("Mixer")["parameters/shot/request"] = 1
	await seconds(0.35)
	original.get_node("TandemReplica").set_visible_to(0, true)
	await assert_in_step(client, original, "shot", 5)
	assert_eq(copy_of(client, original).steps, 0)
	await seconds(1)
	await assert_in_step(client, original, "after")


func test_an_owner_with_authority_animates_for_everyone():
	var clients := [await join(TYPICAL), await join(TYPICAL)]
	var original := figure(null, {state_authority = 1}, id_of(clients[0]))
	var own := await arrival(clients[0], original)
	await seconds(2)
	own.get_node("Mixer").play("idle")
	await seconds(1)
	await assert_in_step(clients[1], original)
	assert_near(pose(own) - pose(original), 0.15, 0.15)
	assert_eq(original.get_node("Mixer").current_animation, &"idle")


func test_what_a_predicted_tick_plays_shows_at_once_and_only_once():
	var client := await join(TYPICAL)
	var input := build(PredictionTestCase.Controls.new(), {name = "Input", events = ["fire"]})
	var parts := [TandemPredictor.new(), input]
	var original := figure(blend_tree(clip("idle")), {}, id_of(client), parts)
	var own := await arrival(client, original)
	await seconds(2)
	for node in [original, own]:
		node.on_tick = func(it, given):
			it.get_node("Mixer")["parameters/pace/scale"] = 1.0 + given.yaw
			if given.fire:
				it.get_node("Mixer")["parameters/shot/request"] = 1
	build(own.get_node("Input"), {fire = true, yaw = 1.0})
	await ticks(4)
	assert_eq([own.steps, original.steps], [1, 0])
	for i in 90:
		await frames(1)
		assert_eq(own.get_node("Mixer")["parameters/pace/scale"], 2.0)
	assert_eq([own.steps, original.steps], [2, 2])
	original.get_node("Mixer")["parameters/shot/request"] = 1
	await seconds(2)
	assert_eq([own.steps, original.steps], [4, 4])


func test_what_a_client_plays_by_itself_is_undone():
	var client := await join(TYPICAL)
	var original := figure()
	original.get_node("Mixer").play("idle")
	var copy := await arrival(client, original)
	await seconds(1)
	copy.get_node("Mixer").play("run")
	await seconds(0.5)
	await assert_in_step(client, original)


func test_an_animator_without_an_animation_says_so():
	var problem := 'its animation "Nothing" is not an AnimationPlayer or an AnimationTree'
	expect_error(problem)
	world.spawn(replicated(Node.new(), {}, [build(TandemAnimator.new(), {animation = ^"Nothing"})]))
	await ticks(5)
	assert_eq(error_count(problem), 1)
