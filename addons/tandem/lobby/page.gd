extends BoxContainer
## A page that shows the session's state: soon after a change, and twice a second for the pings,
## which change without a signal.

const REFRESH_SECONDS := 0.5

var _session: TandemSession
var _until_refresh := 0.0


func _process(delta: float) -> void:
	_until_refresh -= delta
	if _session and _until_refresh <= 0.0 and is_visible_in_tree():
		_until_refresh = REFRESH_SECONDS
		_refresh()


func _refresh_soon() -> void:
	_until_refresh = 0.0


## For each page to override.
func _refresh() -> void:
	pass
