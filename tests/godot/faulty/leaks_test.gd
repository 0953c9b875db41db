extends TestCase


# Fails test_node: leaked 1 nodes
func test_node():
	assert_ne(Node.new(), null)


# Fails (suite): ObjectDB instances leaked
func test_cycle():
	var cycle := RefCounted.new()
	cycle.set_meta("self", cycle)
	assert_true(cycle.has_meta("self"))
