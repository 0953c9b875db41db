extends Node
## Has an RPC of each kind, and tells the suite of each call.

signal resumed

var suite: Node

@rpc
func by_default(value):
	suite.event(self, "by_default", value)


@rpc("authority", "call_local", "reliable")
func authority_local(value):
	suite.event(self, "authority_local", value)


@rpc("any_peer", "call_remote", "reliable")
func anyone(value):
	suite.event(self, "anyone", value)


@rpc("any_peer", "call_local", "reliable")
func anyone_local(value):
	suite.event(self, "anyone_local", value)


@rpc("any_peer", "unreliable")
func unreliable(value):
	suite.event(self, "unreliable", value)


@rpc("any_peer", "unreliable_ordered")
func ordered(value):
	suite.event(self, "ordered", value)


@rpc("any_peer", "call_remote", "reliable", 3)
func on_channel(value):
	suite.event(self, "on_channel", value)


@rpc("any_peer", "reliable")
func typed(number: int, text := "default"):
	suite.event(self, "typed", [number, text])


@rpc("any_peer", "reliable")
func without_arguments():
	suite.event(self, "without_arguments")


@rpc("any_peer", "reliable")
func take_object(value):
	suite.event(
		self, "take_object", [value.get_class(), value.get("resource_name")] if value else null
	)


@rpc("any_peer", "call_local", "reliable")
func nest(depth):
	suite.event(self, "before", depth)
	if depth > 0:
		nest.rpc_id(multiplayer.get_unique_id(), depth - 1)
	if depth == 2:
		anyone.rpc("reply")
	suite.event(self, "after", depth)


@rpc("any_peer", "reliable")
func wait_a_frame():
	suite.event(self, "waiting")
	await get_tree().process_frame
	suite.event(self, "waited")


@rpc("any_peer", "reliable")
func wait_for_resume():
	suite.event(self, "waiting")
	await resumed
	suite.event(self, "resumed")


@rpc("any_peer", "reliable")
func resume():
	resumed.emit()


func plain(value):
	suite.event(self, "plain", value)
