extends RefCounted
## A nats-server on loopback, which ends with the test.

var port: int
var url: String

var _test: TestCase
var _options: Array
var _server: Program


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
	var log_file := _test.make_folder().path_join("log")
	var arguments := ["--addr", "127.0.0.1", "--port", str(port), "--log", log_file] + _options
	_server = _test.start_program(OS.get_environment("NATS_SERVER"), arguments)
	await _test.until(func(): return "Server is ready" in FileAccess.get_file_as_string(log_file))


func kill():
	_server.kill()
