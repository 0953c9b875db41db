class_name BenchLockstep
extends RefCounted
## Has two processes take turns at their ticks, so that neither runs while the other does.

const LOOPBACK := "127.0.0.1"
const MOST_TICKS := 3000
## Gives the timers of the transports, which run on the clock, some time in each tick.
const PAUSE_USEC := 300

var tick: int = 0

var _is_first: bool
var _stream: StreamPeerTCP


func _init(is_first: bool, port: int) -> void:
	_is_first = is_first
	var server := TCPServer.new()
	if is_first:
		server.listen(port, LOOPBACK)
	while not _stream or _stream.get_status() != StreamPeerTCP.STATUS_CONNECTED:
		if is_first:
			_stream = server.take_connection()
		else:
			_stream = StreamPeerTCP.new()
			_stream.connect_to_host(LOOPBACK, port)
		OS.delay_msec(20)
		if _stream:
			_stream.poll()
	_stream.set_no_delay(true)


func pass_ticks(count: int) -> void:
	for i in count:
		await _step(true)


## Both go on in the tick in which the condition has held for both.
func until(condition: Callable) -> void:
	for i in MOST_TICKS:
		if await _step(condition.call()):
			return
	push_error("%s never held" % condition)
	(Engine.get_main_loop() as SceneTree).quit(1)


## Each runs its tick in its turn, and learns whether the other was ready before that same tick.
func _step(is_ready: bool) -> bool:
	var other := 0 if _is_first else _stream.get_u8()
	await (Engine.get_main_loop() as SceneTree).physics_frame
	tick += 1
	OS.delay_usec(PAUSE_USEC)
	_stream.put_u8(int(is_ready))
	if _is_first:
		other = _stream.get_u8()
	return is_ready and other == 1
