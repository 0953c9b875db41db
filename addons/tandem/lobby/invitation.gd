extends VBoxContainer
## How friends on the internet get into the host's room: by its code, or else by its address.

const ShareRow := preload("share_row.gd")
const Reasons := preload("reasons.gd")

## How many times as large as other text they are.
const CODE_SCALE := 2.5
const ADDRESS_SCALE := 1.5
## A code is easier to read out in groups of this length.
const GROUP := 5

@onready var _code: ShareRow = $JoinCode
@onready var _address: ShareRow = $PublicAddress


func show_session(session: TandemSession) -> void:
	_show_code(session)
	# Players show this page to their viewers, so it has no address while a code will do.
	if session.get_join_code() or session.is_getting_join_code():
		_address.hide()
	else:
		_show_address(session)
	visible = _code.visible or _address.visible


func _show_code(session: TandemSession) -> void:
	var caption := tr("Friends join with this code")
	var code := session.get_join_code()
	if code:
		_code.show_value(caption, code, code.insert(GROUP, "-"), CODE_SCALE)
	elif session.is_getting_join_code():
		_code.show_wait(caption, tr("Getting a code…"))
	elif session.is_server() and session.get_relay_error():
		_code.show_problem(tr("This room has no join code"), _translate(session.get_relay_error()))
	else:
		_code.hide()


func _show_address(session: TandemSession) -> void:
	var caption := tr("Friends join with this address")
	var address := session.get_public_address()
	if address:
		_address.show_value(caption, address, address, ADDRESS_SCALE)
	elif session.is_opening_port():
		_address.show_wait(caption, tr("Asking your router to open a port…"))
	elif session.get_port_error():
		var problem := _translate(session.get_port_error())
		_address.show_problem(tr("This room has no public address"), problem)
	else:
		_address.hide()


func _translate(sentence: String) -> String:
	return Reasons.translate(TandemSession.find_reason(sentence), self)
