extends TestCase


# Fails test_crash: the process ended with status
func test_crash():
	assert_true(true)
	OS.kill(OS.get_process_id())


# Fails test_after_the_crash: did not run
func test_after_the_crash():
	assert_true(true)
