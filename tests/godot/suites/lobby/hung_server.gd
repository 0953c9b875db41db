extends "../session/room_case.gd"
## Opens a dedicated room, may close it again, and hangs.


func run(keeps_room):
	var session := open({dedicated = true})
	if not keeps_room:
		session.leave()
	parent.post("pid", OS.get_process_id())
	OS.delay_msec(120_000)
