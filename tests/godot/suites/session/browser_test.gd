extends "room_case.gd"
## A real browser against the WebSocket port.

const BROADCASTS := true
const NEEDS := "chromium"
const OPTIONS := [
	"--headless",
	"--disable-gpu",
	"--disable-quic",
	"--no-first-run",
	"--disable-background-networking",
	"--disable-component-update",
	"--disable-sync",
	"--remote-debugging-port=0",
	# The suite is root in its own namespace, where Chromium does not start without this.
	"--no-sandbox",
]


func test_chromium_joins_exchanges_bytes_and_reads_why_it_was_kicked():
	var web_port := free_port()
	var host := open({websocket_port = web_port, allow_stock_clients = true})
	var packets := record(api(host).peer_packet)
	var page := (
		"file://%s#%d"
		% [ProjectSettings.globalize_path("res://suites/session/browser.html"), web_port]
	)
	# A browser that is killed leaves its temporary files.
	var script := 'cd "$0" && TMPDIR=. exec chromium --user-data-dir="$0" "$@" >/dev/null 2>&1'
	start_program("/bin/sh", ["-c", script, make_folder()] + OPTIONS + [page])

	await until(func(): return packets.size() == 1, 90.0)
	var browser: int = packets[0][0]
	assert_eq(packets[0][1].get_string_from_utf8(), "I am %d" % browser)
	var large := Crypto.new().generate_random_bytes(60_000)
	api(host).send_bytes(large, browser)
	await until(func(): return packets.size() == 2)
	assert_true(packets[1] == [browser, large])
	host.kick(browser, "Good night.")
	await until(func(): return packets.size() == 3)
	assert_eq(packets[2][1].get_string_from_utf8(), "4003 Good night.")
