extends TestCase
## Sends a room 20,000 datagrams a second from 200 loopback addresses: junk, knocks, handshakes
## that stop half-way, and wrong passwords. It writes the handshake from docs/transport.md.

enum { KNOCK, REFUSED, COOKIE, GUESS, COUNTER, PROOF }

const RATE := 20_000
const SOURCES := 200
const WARM_UP_SECONDS := 2
const PREFIX := "7f54616e64656d00"
## Side A's SPAKE2 message with the curve's base point: well-formed, and no one's password.
const SPAKE := "21415866666666666666666666666666666666666666666666666666666666666666"
const WRONG_PASSWORD := 2

var _crypto := Crypto.new()
var _knock := _message(KNOCK, "04" + "00".repeat(24))
var _report := {sent = 0, half_open = 0, wrong_password = 0, guess_limited = 0}
var _port := 0
var _sources := []


func run(order):
	Engine.max_fps = 200
	_port = order.port
	_sources = range(SOURCES).map(_open)
	var junk := range(97).map(func(size): return _crypto.generate_random_bytes(1 + size * 13))
	var start := Time.get_ticks_msec()
	var total: int = RATE * (order.seconds + WARM_UP_SECONDS)
	var is_warm := false
	while _report.sent < total:
		var due := mini(total, (Time.get_ticks_msec() - start) * RATE / 1000)
		for count in range(_report.sent, due):
			var index: int = count / 2 % SOURCES
			if count % 2:
				_listen(index)
			_sources[index].udp.put_packet(
				_sources[index].request if count % 2 else junk[count % 97]
			)
		_report.sent = due
		if not is_warm and due >= RATE * WARM_UP_SECONDS:
			is_warm = true
			parent.post("warm")
		await frames(1)
	_report.per_second = total * 1000 / (Time.get_ticks_msec() - start)
	return _report


func _open(index: int) -> Dictionary:
	var udp := PacketPeerUDP.new()
	udp.bind(0, "127.0.1.%d" % (index + 1), 4096)
	udp.set_dest_address("127.0.0.1", _port)
	return {udp = udp, request = _knock, cookie = ""}


## Takes a source's handshake a step further, or starts it again from another port.
func _listen(index: int):
	var source: Dictionary = _sources[index]
	while source.udp.get_available_packet_count():
		var answer: PackedByteArray = source.udp.get_packet()
		if answer[8] == COOKIE:
			source.cookie = answer.slice(9, 25).hex_encode()
			source.request = _message(GUESS, source.cookie + SPAKE)
		elif answer[8] == COUNTER and index % 2:
			var noise := _crypto.generate_random_bytes(48).hex_encode()
			source.request = _message(PROOF, source.cookie + "30" + noise)
		else:
			var refusal := "wrong_password" if answer[9] == WRONG_PASSWORD else "guess_limited"
			_report["half_open" if answer[8] == COUNTER else refusal] += 1
			_sources[index] = _open(index)
			return


func _message(kind: int, body: String) -> PackedByteArray:
	var bytes := ("%s%02x%s" % [PREFIX, kind, body]).hex_decode()
	var digest := HashingContext.new()
	digest.start(HashingContext.HASH_SHA256)
	digest.update(bytes)
	return bytes + digest.finish().slice(0, 4)
