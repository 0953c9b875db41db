extends TestCase


# Fails test_crash: the process ended with status
# Linux only: on Windows, Godot gives a process that it kills the status 0.
func test_crash():
	assert_true(true)
	OS.kill(OS.get_process_id())


# Fails test_after_the_crash: did not run
# Linux only: it follows the other.
func test_after_the_crash():
	assert_true(true)
