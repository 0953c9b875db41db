extends RefCounted
## A nats-server on loopback, which ends with the test.

var port: int
var url: String

var _test: TestCase
var _options: Array
var _server: Program
var _folder: String


func _init(test: TestCase, options := []):
	_test = test
	_options = options
	port = free_port()
	url = "nats://127.0.0.1:%d" % port


static func free_port() -> int:
	var listener := TCPServer.new()
	listener.listen(0, "127.0.0.1")
	return listener.get_local_port()


func start():
	_folder = _test.make_folder()
	var arguments := ["--addr", "127.0.0.1", "--port", str(port)] + _options
	arguments += ["--log", _folder.path_join("log"), "--pid", _folder.path_join("pid")]
	_server = _test.start_program(OS.get_environment("NATS_SERVER"), arguments)
	await _test.until(has_logged.bind("Server is ready"))


func has_logged(text: String) -> bool:
	return text in FileAccess.get_file_as_string(_folder.path_join("log"))


## Has it read its configuration file again.
func reload():
	var pid := FileAccess.get_file_as_string(_folder.path_join("pid")).strip_edges()
	OS.execute(OS.get_environment("NATS_SERVER"), ["--signal", "reload=" + pid])


func kill():
	_server.kill()
