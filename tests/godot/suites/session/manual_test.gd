extends "room_case.gd"
## The first sample of docs/rooms.md.


class Title:
	extends Node

	@onready var session := TandemMultiplayer.of(self).session

	func _ready() -> void:
		session.rejected.connect(_show_reason)
		session.left.connect(_show_reason)

	func create_room() -> void:
		session.password = "sesame"
		if session.host() != OK:
			$Status.text = session.get_last_error()

	func join_room(address: String) -> void:
		if session.join(address, "sesame") != OK:
			$Status.text = session.get_last_error()

	func _show_reason(_reason: int, detail: String) -> void:
		$Status.text = detail


func test_a_title_screen_hosts_joins_and_shows_why_it_ended():
	port = free_port()
	var titles := [Title.new(), Title.new()]
	for title in titles:
		var status := Label.new()
		status.name = "Status"
		title.add_child(status)
		branch_of(make({default_port = port})).add_child(title)
	titles[0].create_room()
	titles[1].join_room("localhost")
	await until(titles[1].session.is_client)
	titles[0].session.leave()
	await until(func(): return titles[1].get_node("Status").text == "The host closed the room.")
