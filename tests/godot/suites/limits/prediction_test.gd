extends PredictionTestCase
## The limits of prediction and rewinding in docs/limits.md.

const FIXED_FPS := 60


func test_the_length_of_a_replay():
	await start(CLEAN)
	# The news of a push is held up for half the round trip.
	for case in [[3800.0, 110, 120], [4200.0, 0, 0]]:
		link_of(client).latency_ms = case[0]
		var before := stats()
		runner.position.x -= 1.0
		await until(func(): return absf(own.position.x - runner.position.x) < 0.01)
		assert_between(stats().replayed_ticks - before.replayed_ticks, case[1], case[2])
		link_of(client).latency_ms = 0.0
		await seconds(20)


func test_the_bodies_that_a_ray_passes():
	var target := build(Node3D.new(), {position = at(200, 0)})
	server.add_child(target)
	world.set_hitbox(target, 1.0)
	server.add_child(ground(150, 0, 1, 1))
	for count in range(1, 65):
		server.add_child(block(CharacterBody3D.new(), 2 * count, 0, 1, 1))
		if count >= 63:
			await ticks(2)
			var hit := world.raycast_past(Vector3.ZERO, Vector3.RIGHT, 300.0, 0)
			assert_eq(hit.get("collider"), null if count == 63 else target)
