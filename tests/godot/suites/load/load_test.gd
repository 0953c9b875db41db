extends "../session/room_case.gd"
## A room under load. It asserts what must hold on any machine, and prints the speeds:
##     TANDEM_FLOOD_SECONDS=30 ci/test godot -v -j 1 load_test

## It reads /proc.
const LINUX_ONLY := true
const TIMEOUT := 300.0
const CROWD := 256
const ROUNDS := 1000
const PASSWORD := "sesame"


func test_a_crowd_joins_and_stays_through_a_flood():
	var seconds := clampi(OS.get_environment("TANDEM_FLOOD_SECONDS").to_int(), 4, 60)
	Engine.max_fps = 60
	after(Engine.set_max_fps.bind(0))
	var host := open({max_players = CROWD, dedicated = true, password = PASSWORD})
	var order := {address = address(), count = CROWD, password = PASSWORD}
	var crowd := launch("res://suites/load/crowd_process.gd", order)
	var joining_msec: int = await crowd.receive("joined", 120.0)
	assert_eq(host.get_client_count(), CROWD)
	print("%d clients with a password joined in %d ms" % [CROWD, joining_msec])

	var departures := record(host.player_left)
	var flood := launch(
		"res://suites/load/flood_process.gd", {port = port, seconds = seconds}, false
	)
	await flood.receive("warm")
	var memory := _resident_kb()
	var ticks_before := Engine.get_physics_frames()
	var frames_before := Engine.get_process_frames()
	var start := Time.get_ticks_msec()
	var report: Dictionary = await flood.result(180.0)
	var elapsed := (Time.get_ticks_msec() - start) / 1000.0
	var rates := [
		Engine.get_physics_frames() - ticks_before, Engine.get_process_frames() - frames_before
	]
	var growth := _resident_kb() - memory
	print("flood of %.1f s: %s" % [elapsed, report])
	print("%.1f ticks and %.1f frames a second" % rates.map(func(count): return count / elapsed))
	print("memory grew by %d kB" % growth)
	assert_true(
		report.half_open > 0 and report.wrong_password > 0, "the flood got through to the gate"
	)
	assert_eq([departures, host.get_client_count()], [[], CROWD])
	assert_true(growth < 16_000, "memory grew by %d kB" % growth)
	crowd.post("done")
	assert_eq(await crowd.result(180.0), CROWD)


func test_a_thousand_rounds_leak_nothing():
	var host := make({websocket_port = free_port(), broadcast_enabled = true})
	var guest := make()
	port = free_port()
	var addresses := [address(), "ws://%s:%d" % [LOOPBACK, host.websocket_port]]
	var before := []
	for index in ROUNDS + 100:
		if index == 100:
			before = await _resources()
		host.host(port)
		guest.begin_search()
		guest.join(addresses[index % 2])
		while guest.get_status() == TandemSession.STATUS_CONNECTING:
			api(host).poll()
			api(guest).poll()
		if not assert_true(guest.is_client(), str(story(guest))):
			return
		guest.end_search()
		for session in [guest, host] if index % 4 < 2 else [host, guest]:
			session.leave()
			story(session).clear()
		if index % 20 == 0:
			await frames(1)
	var now := await _resources()
	print("threads, files, objects and kB before and after %d rounds: " % ROUNDS, before, now)
	assert_eq(now.slice(0, 3), before.slice(0, 3))
	assert_true(now[3] - before[3] < 1000, "memory")


func _resources() -> Array:
	await frames(5)
	var threads := DirAccess.get_directories_at("/proc/self/task").size()
	var files := DirAccess.get_files_at("/proc/self/fd").size()
	return [threads, files, Performance.get_monitor(Performance.OBJECT_COUNT), _resident_kb()]


func _resident_kb() -> int:
	return (
		FileAccess.open("/proc/self/statm", FileAccess.READ).get_line().split(" ")[1].to_int() * 4
	)
