extends WorldTestCase
## `bandwidth_limit` against the bytes that really leave a TandemPeer's socket.

const FIXED_FPS := 60
const UdpMeter := preload("support/udp_meter.gd")

var meter: UdpMeter


func before_each():
	own_worlds = true


func test_a_plain_connection_keeps_to_a_quarter_of_the_need():
	meter_server(start_server())
	await limit_to_a_quarter(await start_client())


func test_an_encrypted_room_keeps_to_a_quarter_of_the_need():
	meter_server(host_session())
	await limit_to_a_quarter(await join_session())


func meter_server(branch: Node) -> void:
	server = branch
	world = world_of(server)
	meter = UdpMeter.new(port)
	add_child(meter)
	port = meter.port


func bytes_a_tick(duration: float) -> float:
	var bytes := meter.bytes_down
	var tick := world.tick
	await seconds(duration)
	return float(meter.bytes_down - bytes) / (world.tick - tick)


func limit_to_a_quarter(client: Node) -> void:
	var scene := replicated(Node3D.new())
	var things := range(300).map(func(_i): return world.spawn(scene))
	await until(func(): return client.get_child_count() == things.size())
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var wander := func(_tick):
		for thing in things:
			thing.position += Vector3(random.randf(), random.randf(), random.randf()) * 0.05
	world.ticked.connect(wander)
	await seconds(1)
	var allowed := await bytes_a_tick(2) / 4
	world.bandwidth_limit = roundi(allowed * FIXED_FPS)
	await seconds(1)
	var places := things.map(func(thing): return thing.position)
	assert_between(await bytes_a_tick(5) / allowed, 0.95, 1.05)

	# Everything moves one way, so a copy that has not passed its old place has starved.
	var has_starved := func(i): return copy_of(client, things[i]).position.x <= places[i].x
	assert_eq(range(things.size()).filter(has_starved), [])
	world.ticked.disconnect(wander)
	for thing in things:
		await agreement(copy_of(client, thing), thing, ^"position")
