extends "../session/room_case.gd"
## Opens a dedicated room, may close it again, and hangs.


func run(keeps_room):
	var session := open({dedicated = true})
	if not keeps_room:
		session.leave()
	parent.post("hanging")
	OS.delay_msec(120_000)
