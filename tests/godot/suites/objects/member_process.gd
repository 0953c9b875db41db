extends "res://suites/objects/objects_case.gd"
## A server or an AI in a process of its own, which runs until it is killed.


func run(order):
	bus_url = order.bus
	if order.role == "server":
		parent.post("port", start_server().get_port())
	else:
		var ai := await start_ai(order.get("database", ""))
		var thing := ai.create_object("Thing", 1, 5, {}, order.has("database"))
		parent.post("id", thing.object_id)
		# A name that counts up, so that the kill comes in the midst of writing.
		for number in 1000000 if order.has("database") else 0:
			thing.set_field("setName", [str(number)])
			if number % 10 == 0:
				await frames(1)
	await parent.receive("outage", 300)
	allow_error("The bus cannot be reached")
	allow_error("has fallen silent before it repeated what it sent")
	parent.post("warned")
	await parent.receive("never", 300)
