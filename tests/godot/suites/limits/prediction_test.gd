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
