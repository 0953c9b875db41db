## Translates a reason, as [method TandemSession.get_last_reason] gives it.

## Uses the translation domain of [param speaker]. A translation of the whole sentence comes first.
static func translate(reason: Dictionary, speaker: Object) -> String:
	var detail: String = reason.detail
	var translation := speaker.tr(detail)
	if translation != detail or not reason.arguments:
		return translation
	var template: String = reason.template
	var arguments: Dictionary = reason.arguments
	return _fill(speaker.tr(template), arguments)


## In one pass, as [method String.format] would also fill what looks like a slot in an argument.
static func _fill(template: String, arguments: Dictionary) -> String:
	var pieces := template.split("{")
	var text := pieces[0]
	for piece in pieces.slice(1):
		var slot := piece.get_slice("}", 0)
		if slot in arguments:
			text += arguments[slot] + piece.substr(slot.length() + 1)
		else:
			text += "{" + piece
	return text
