class_name ErrorLog
extends Logger
## Collects the errors and warnings of a test, from any thread, and sets the expected ones apart.

const MAX_KEPT := 10

var _mutex := Mutex.new()
## How often each awaited or tolerated text was seen.
var _counts: Dictionary[String, int] = {}
var _required: Array[String] = []
var _unexpected: Array[String] = []
var _script_error := false


func _log_error(
	_function: String,
	file: String,
	line: int,
	code: String,
	rationale: String,
	_editor_notify: bool,
	error_type: int,
	_script_backtraces: Array[ScriptBacktrace]
) -> void:
	var message := ("%s %s" % [code, rationale]).strip_edges()
	_mutex.lock()
	var expected := false
	for text in _counts:
		if text in message:
			_counts[text] += 1
			expected = true
	if not expected:
		_script_error = _script_error or error_type == ERROR_TYPE_SCRIPT
		_keep("unexpected error: %s (%s:%d)" % [message, file, line])
	_mutex.unlock()


func expect(text: String, required: bool) -> void:
	_mutex.lock()
	_counts.get_or_add(text, 0)
	if required:
		_required.append(text)
	_mutex.unlock()


func count(text: String) -> int:
	_mutex.lock()
	var seen: int = _counts.get(text, 0)
	if text not in _counts:
		_keep("only a text that is expected or allowed is counted: " + text)
	_mutex.unlock()
	return seen


func unexpected() -> Array[String]:
	_mutex.lock()
	var errors: Array[String] = _unexpected.duplicate()
	_mutex.unlock()
	return errors


## Whether a script stopped at an error, after which its test cannot go on.
func has_script_error() -> bool:
	return _script_error


## Returns what went wrong since the last call, and forgets all expectations.
func take_failures() -> Array[String]:
	_mutex.lock()
	var failures := _unexpected
	for text in _required:
		if _counts[text] < _required.count(text):
			failures.append("an expected error did not come: " + text)
	_unexpected = []
	_required.clear()
	_counts.clear()
	_script_error = false
	_mutex.unlock()
	return failures


## The caller holds the mutex.
func _keep(failure: String) -> void:
	if _unexpected.size() < MAX_KEPT and failure not in _unexpected:
		_unexpected.append(failure)
