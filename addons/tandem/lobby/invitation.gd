extends VBoxContainer
## How friends on the internet get into the host's room.

const ShareRow := preload("share_row.gd")
const Reasons := preload("reasons.gd")

## How many times as large as other text it is.
const ADDRESS_SCALE := 1.5

@onready var _address: ShareRow = $PublicAddress


func show_session(session: TandemSession) -> void:
	_show_address(session)
	visible = _address.visible


func _show_address(session: TandemSession) -> void:
	var caption := tr("Your address on the internet")
	var address := session.get_public_address()
	if address:
		_address.show_value(caption, address, address, ADDRESS_SCALE)
	elif session.get_port_error():
		_address.show_problem(caption, _translate(session.get_port_error()))
	elif session.is_opening_port():
		_address.show_wait(caption, tr("Asking your router to open a port…"))
	else:
		_address.hide()


func _translate(sentence: String) -> String:
	return Reasons.translate(TandemSession.find_reason(sentence), self)
