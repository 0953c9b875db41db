extends TestCase

const ECHO := "res://suites/runner/echo_process.gd"


# Fails test_wrong_value: mistakes_test.gd:8: expected [2], got [1]
func test_wrong_value():
	assert_eq(1, 2)


func test_every_assertion_can_fail():
	var verdicts := [
		assert_true(false),
		assert_false(true),
		assert_eq("1", 1),
		assert_ne(1, 1.0),
		assert_near(NAN, 1.0, 0.1),
		assert_near(Vector3.ZERO, Vector3.ONE, 1.7),
		assert_between(3, 1, 2),
		assert_has([1], 2),
	]
	if true not in verdicts and failures.size() == verdicts.size():
		failures.clear()


# Fails test_no_assertion: asserted nothing
func test_no_assertion():
	await ticks(1)


# Fails test_engine_error: Node not found
func test_engine_error():
	assert_eq(get_node("Absent"), null)


# Fails test_script_error: Invalid call
func test_script_error():
	assert_true(true)
	await ticks(1)
	var nothing = null
	nothing.explode()


# Fails test_uncounted_error: only a text that is expected or allowed
func test_uncounted_error():
	allow_error("the whole text")
	assert_eq(error_count("the whole"), 0)


# Fails test_absent_error: did not come
func test_absent_error():
	expect_error("never logged")


# Fails test_panic: panicked at
func test_panic():
	assert_true(true)
	printerr("thread 'transport' panicked at src/lib.rs:1:1")


# Fails test_endless_wait: still false
func test_endless_wait():
	await until(func(): return false, 0.1)


# Fails test_error_in_launched_process: launched process: unexpected error: over there
func test_error_in_launched_process():
	var process := launch(ECHO, "over there")
	process.post("go on")
	await process.result()


# Fails test_error_in_abandoned_process: launched process: unexpected error: over there
func test_error_in_abandoned_process():
	await launch(ECHO, "over there").receive("echo")


func test_others_still_pass():
	assert_true(true)
