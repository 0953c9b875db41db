extends TestCase
## The player of phone_test.gd.


func run(address):
	ProjectSettings.set_setting("tandem/timeout_seconds", 3.0)
	var api := TandemMultiplayer.of(self)
	var heard := record(api.peer_packet)
	var left := record(api.session.left)
	var spawned := record(api.world.spawned)
	api.session.join(address)
	await api.session.joined
	parent.post("joined", api.get_unique_id())
	await until(func(): return spawned, 60.0)
	parent.post("sees the pawn")
	await until(func(): return heard and is_equal_approx(spawned[0][0].position.x, 7.0), 120.0)
	api.send_bytes(PackedByteArray([43]), 1)
	parent.post("back", {id = api.get_unique_id(), heard = heard, left = left})
	await parent.receive("nothing")
