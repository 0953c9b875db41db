extends TestCase

const TIMEOUT := 1.0


# Fails test_awaits_for_ever: timed out
func test_awaits_for_ever():
	assert_true(true)
	await never


# Fails test_blocks_the_engine: the process hung
func test_blocks_the_engine():
	assert_true(true)
	OS.delay_msec(60_000)
