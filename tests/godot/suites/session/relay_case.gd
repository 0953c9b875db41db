extends "room_case.gd"
## Sessions that have a real `tandem-relay` on loopback.

const LINUX_ONLY := true

var relay: Program
var relay_url := ""


func before_each():
	relay_url = "udp://%s:%d" % [LOOPBACK, free_port()]
	start_relay()


func start_relay(arguments := []):
	var bind := ["--bind", relay_url.trim_prefix("udp://")]
	relay = start_program(OS.get_environment("TANDEM_RELAY"), bind + arguments)


func make(properties := {}) -> TandemSession:
	return super({relay_url = relay_url}.merged(properties, true))


## Opens a room, and waits for its code.
func open_with_code(properties := {}) -> TandemSession:
	var host := open(properties)
	await until(func(): return host.get_join_code(), 30.0)
	return host


## Waits until a line of chat has gone from the guest to the host and back.
func assert_talks(guest: TandemSession):
	var lines := record(guest.chat_received)
	var line := str(Time.get_ticks_usec())
	assert_eq(guest.send_chat(line), OK)
	await until(func(): return [id(guest), line] in lines, 30.0)
