class_name Mailbox
extends RefCounted
## Passes named values between a test and a process that it launched, through files.

var folder: String

var _test: TestCase
var _outgoing: String
var _incoming: String


func _init(test: TestCase, place: String, outgoing: String, incoming: String) -> void:
	_test = test
	folder = place
	_outgoing = outgoing
	_incoming = incoming


## Leaves a value, which may hold no object, for the other side.
func post(key: String, value: Variant = true) -> void:
	var path := _path(_outgoing, key)
	var file := FileAccess.open(path + ".part", FileAccess.WRITE)
	file.store_var(value)
	file.close()
	DirAccess.rename_absolute(path + ".part", path)


func has(key: String) -> bool:
	return FileAccess.file_exists(_path(_incoming, key))


## Waits for the other side to post [param key], and returns its value.
func receive(key: String, limit := 60.0) -> Variant:
	await _test.until(has.bind(key), limit, "waiting for '%s' from the other process" % key)
	return _read(key)


func _read(key: String) -> Variant:
	# Windows shows a renamed file a moment before it can be opened.
	for attempt in 1000:
		var file := FileAccess.open(_path(_incoming, key), FileAccess.READ)
		if file:
			return file.get_var()
		OS.delay_msec(10)
	push_error("'%s' cannot be read." % key)
	return null


func _path(direction: String, key: String) -> String:
	return folder.path_join("%s.%s" % [key.validate_filename(), direction])
