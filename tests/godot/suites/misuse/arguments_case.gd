extends "misuse_case.gd"
## The tests that each stage takes.

## The signals that the stage cannot bring about.
var out_of_reach := []

var _trap := ""
var _pending := []
var _heard := {}


func test_odd_values_in_every_state():
	for state in stage.list("_state_"):
		for type in classes:
			await stage.play(state)
			for member in Member.all_of(type):
				for place in stage.subjects(type).size():
					await _try_all_values(member, place, state)
			await frames(2)


func test_wrong_types_and_numbers_of_arguments():
	await stage.play(busy_state)
	# What the engine declares it also checks, and in a release build it does not.
	for member in members().filter(func(member): return not member.is_inherited):
		var subject = stage.subjects(member.owner)[0]
		var sound := sound_arguments(member, subject)
		var wrong := [] if member.is_variable else [sound + [1], []]
		for index in sound.size():
			for value in odd.of_other_types(member.parameters[index].type):
				wrong.append(sound.slice(0, index) + [value] + sound.slice(index + 1))
		var before := stage.fingerprint()
		for arguments in wrong:
			errors.attempt = (
				"%s with %s" % [member, arguments.map(func(value): return typeof(value))]
			)
			calls += 1
			if subject == null or is_instance_valid(subject):
				member.use(subject, arguments)
		if stage.fingerprint() != before:
			await stage.play(busy_state)


## Many a property is read only when its object starts work.
func test_odd_properties_from_the_start():
	for member in members().filter(func(member): return member.property):
		await stage.play(stage.list("_state_")[0])
		for variation in variations(member, stage.subjects(member.owner)[0]):
			var spoil := func(subject, _side):
				if Surface.class_of(subject) == member.owner:
					attempt(member, subject, variation, "from the start")
			stage.appeared.connect(spoil)
			await _play_briefly(member.owner)
			stage.appeared.disconnect(spoil)


func test_calls_from_inside_every_signal():
	stage.appeared.connect(_listen)
	stage.called_back.connect(_on_signal)
	var episodes := {}
	for episode in stage.list("_episode_"):
		_heard.clear()
		await stage.play(episode)
		for what in _heard:
			episodes.get_or_add(what, episode)
	for what in episodes:
		_pending = members()
		# A call that ends the state also ends the play, and the rest get a new one.
		for _round in _pending.size():
			if _pending:
				stage.clear()
				_trap = what
				await stage.play(episodes[what])
				await frames(3)
				_trap = ""
		assert_eq(_pending, [], what)
	_assert_all_were_heard(episodes.keys())


func _try_all_values(member: Member, place: int, state: String):
	var subjects := stage.subjects(member.owner)
	for variation in variations(member, subjects[place]) if place < subjects.size() else []:
		subjects = stage.subjects(member.owner)
		if place >= subjects.size():
			return
		var subject = subjects[place]
		var before := stage.fingerprint()
		var old = subject.get(member.property) if member.property else null
		attempt(member, subject, variation, state)
		var is_intact := stage.fingerprint() == before
		# What was let in must get through a tick too.
		if not errors.recent and (state == busy_state or not is_intact):
			await frames(1)
			is_intact = is_intact and stage.fingerprint() == before
		if not is_intact:
			await stage.play(state)
		elif member.property:
			member.use(subject, [old])


func _play_briefly(type: String):
	var give_up := get_tree().create_timer(0.25).timeout
	var stop := func(): stage.is_disturbed = true
	give_up.connect(stop)
	await stage.play(busy_state)
	stage.subjects(type)
	await frames(3)
	give_up.disconnect(stop)


func _listen(subject: Object, side: String):
	for ancestor in Surface.lineage(Surface.class_of(subject)):
		for known in Surface.signals(ancestor):
			var what := "%s.%s on %s" % [ancestor, known.name, side]
			subject.connect(known.name, func(..._arguments): _on_signal(what))


func _on_signal(what: String):
	_heard[what] = true
	if what != _trap or is_clearing:
		return
	_trap = ""
	stage.is_disturbed = true
	var before := stage.fingerprint()
	while _pending and stage.fingerprint() == before:
		var member: Member = _pending.pop_back()
		for subject in stage.subjects(member.owner):
			var all := variations(member, subject)
			# Each signal tries another of the odd values.
			var odd_one: Array = all[(hash(what) + calls) % all.size()]
			for variation in [odd_one, []] if odd_one else [[]]:
				if subject == null or is_instance_valid(subject):
					attempt(member, subject, variation, "inside " + what)


func _assert_all_were_heard(heard: Array):
	var names := heard.map(func(what): return what.get_slice(" on ", 0))
	var listing := FileAccess.get_file_as_string("res://suites/api/api.txt")
	for type in classes:
		for ancestor in Surface.lineage(type):
			for known in Surface.signals(ancestor):
				var what := "%s.%s" % [ancestor, known.name]
				# A signal needs an episode once it is part of the recorded API.
				if ancestor != type or "signal %s(" % what in listing:
					assert_true(what in names + out_of_reach, "no episode emits " + what)
