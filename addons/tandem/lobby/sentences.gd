## Translates a session's reasons. One that holds a port, an address or the like is looked up by
## its pattern, and those parts are then put into the translation.

const PATTERNS: PackedStringArray = [
	'Invalid bind IP address "{text}": give an address of this machine, or "*".',
	"No answer from {address}.",
	"Port {port} could not be opened: {error}.",
	"Port {port} is already in use.",
	"Steam is not running, or does not know this game ({0}).",
	"The address {address} could not be found.",
	"The certificate cannot be used: {0}.",
	"The room runs version {room} of the game, and you have {yours}.",
	"The search for rooms could not be started: {error}.",
	"The secure connection failed: {cause}.",
	"The server at this address answered with HTTP status {status}.",
	"The system does not allow listening on port {port}.",
	"max_players must be from 1 to {MAX_PLAYERS}.",
]


## Uses the translation domain of [param speaker].
static func translate(sentence: String, speaker: Object) -> String:
	var translation := speaker.tr(sentence)
	if translation != sentence:
		return translation
	var slot := RegEx.create_from_string(r"\{(\w+)\}")
	for pattern in PATTERNS:
		var literal := r"^\Q%s\E$" % slot.sub(pattern, "\n", true).replace("\n", r"\E(.*)\Q")
		var found := RegEx.create_from_string(literal).search(sentence)
		if found:
			var parts: Dictionary[String, String] = {}
			for each in slot.search_all(pattern):
				parts[each.get_string()] = found.get_string(parts.size() + 1)
			return _fill(speaker.tr(pattern), slot, parts)
	return sentence


## From the end backwards, so that a part is never itself searched for slots.
static func _fill(text: String, slot: RegEx, parts: Dictionary[String, String]) -> String:
	var slots := slot.search_all(text)
	slots.reverse()
	for each in slots:
		var part: String = parts.get(each.get_string(), each.get_string())
		text = text.left(each.get_start()) + part + text.substr(each.get_end())
	return text
