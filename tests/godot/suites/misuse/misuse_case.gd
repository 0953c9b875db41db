extends NetworkTestCase
## Calls all that reflection finds on a stage's classes, in each way that a script can get wrong.
##
## Any error may come of that, but for those that fault_log.gd picks out. Nor may a call take
## much memory, then or in the frames that follow.

const FaultLog := preload("fault_log.gd")
const Member := preload("member.gd")
const OddValues := preload("odd_values.gd")
const Stage := preload("stage.gd")
const Surface := preload("res://suites/api/surface.gd")

const BROADCASTS := true
const FIXED_FPS := 60
const TIMEOUT := 900.0
const MOST_MIB_FOR_A_CALL := 128

var stage: Stage
var classes: Array
## The state in which most calls get furthest.
var busy_state: String

var odd := OddValues.new()
var errors := FaultLog.new()
var calls := 0

var _peak_mib := peak_memory_kb() >> 10


func before_each():
	allow_error(" ")
	OS.add_logger(errors)
	after(_finish)


## Lets go of a branch's API, as a game does that gives the branch another.
func drop_api(branch: Node):
	_branches[branch.get_path()] = TandemMultiplayer.new()
	get_tree().set_multiplayer(_branches[branch.get_path()], branch.get_path())


func members() -> Array:
	var all := []
	for type in classes:
		all += Member.all_of(type)
	return all


func sound_arguments(member: Member, subject: Object) -> Array:
	return member.parameters.map(func(parameter): return stage.sound_value(subject, parameter))


## The odd values for one parameter, as functions that make them.
func odd_makers(subject: Object, parameter: Dictionary) -> Array:
	if parameter.type == TYPE_OBJECT:
		return stage.odd_objects(subject, parameter)
	var makers := odd.makers(parameter.type)
	return makers + stage.odd_objects(subject, parameter) if parameter.type == TYPE_NIL else makers


## Each way to call a member: [] for sound arguments, or which parameter takes which odd value.
func variations(member: Member, subject: Object) -> Array:
	var all := [[]]
	for index in member.parameters.size():
		for number in odd_makers(subject, member.parameters[index]).size():
			all.append([index, number])
	return all


func attempt(member: Member, subject: Object, variation: Array, where: String) -> Variant:
	_weigh_last_attempt()
	var arguments := sound_arguments(member, subject)
	if variation:
		var makers := odd_makers(subject, member.parameters[variation[0]])
		arguments[variation[0]] = makers[variation[1]].call()
	errors.attempt = "%s, odd value %s, %s" % [member, variation, where]
	errors.recent.clear()
	calls += 1
	return member.use(subject, arguments)


func _weigh_last_attempt():
	var before := _peak_mib
	_peak_mib = peak_memory_kb() >> 10
	if _peak_mib - before > MOST_MIB_FOR_A_CALL:
		errors.faults["it took %d MiB" % (_peak_mib - before)] = errors.attempt


func _finish():
	_weigh_last_attempt()
	stage.clear()
	stage = null
	odd.release()
	OS.remove_logger(errors)
	for fault in errors.faults:
		fail("%s: %s" % [errors.faults[fault], fault])
	assert_true(calls > 0)
	print(calls, " calls")
