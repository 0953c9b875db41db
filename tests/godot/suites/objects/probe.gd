extends TandemObject
## A view of anything in test.dc, which writes down all that it is told.

var calls := []
var senders := []
var level := 0


func heard(method: String) -> Array:
	return calls.filter(func(entry): return entry[0] == method).map(func(entry): return entry[1])


func _generated():
	calls.append(["generated", null])


func _disabled():
	calls.append(["disabled", null])


func _note(method, value):
	calls.append([method, value])
	senders.append(get_sender())


# gdlint: disable=function-name
func setName(value):
	_note("name", value)


func sign_in(value):
	_note("sign_in", value)
	get_repository().authenticate_client(get_sender())
	send_update_to(get_sender(), "welcome", [get_sender()])


func welcome(value):
	_note("welcome", value)


func set_motto(value):
	_note("motto", value)


func set_hp(value):
	_note("hp", value)


func set_mood(value):
	_note("mood", value)


func set_gold(value):
	_note("gold", value)


func set_secret(value):
	_note("secret", value)


func set_badge(value):
	_note("badge", value)


func set_x(value):
	_note("x", value)


func set_y(value):
	_note("y", value)


func count(value):
	_note("count", value)


func wave(value):
	_note("wave", value)


func poke(value):
	_note("poke", value)


func whisper(value):
	_note("whisper", value)


func set_color(value):
	_note("color", value)


func set_volume(value):
	_note("volume", value)


func notice(value):
	_note("notice", value)


func internal(value):
	_note("internal", value)
