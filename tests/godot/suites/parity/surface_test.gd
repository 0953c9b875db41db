extends NetworkTestCase
## TandemMultiplayer has all that SceneMultiplayer has, and takes its place.

const REPORT := "res://suites/parity/report_default_api.gd"


func _by_name(members: Array) -> Dictionary:
	var found := {}
	for member in members:
		found[member.name] = member
	return found


func _types(member: Dictionary) -> Array:
	return member.args.map(func(argument): return [argument.name, argument.type])


func test_it_is_the_default_without_an_autoload():
	assert_eq(
		get_tree().root.get_children().map(func(node): return node.name), [&"Runner", &"Test"]
	)
	assert_true(multiplayer is TandemMultiplayer)
	assert_eq(multiplayer.root_path, ^"/root")
	assert_eq(await launch(REPORT).result(), ["TandemMultiplayer", "TandemMultiplayer"])
	assert_eq(await launch(REPORT, null, false).result(), ["SceneMultiplayer", "SceneMultiplayer"])


func test_a_setting_leaves_the_stock_default():
	var process := launch(REPORT, null, true, {"tandem/replace_default_api": false})
	assert_eq(await process.result(), ["SceneMultiplayer", "SceneMultiplayer"])


func test_every_method_has_the_same_signature():
	var ours := _by_name(ClassDB.class_get_method_list("TandemMultiplayer"))
	for method in ClassDB.class_get_method_list("SceneMultiplayer"):
		if assert_has(ours.keys(), method.name):
			assert_eq(_types(ours[method.name]), _types(method), method.name)
			assert_eq(ours[method.name].default_args, method.default_args, method.name)
			assert_eq(ours[method.name]["return"].type, method["return"].type, method.name)


func test_every_signal_has_the_same_arguments():
	var ours := _by_name(ClassDB.class_get_signal_list("TandemMultiplayer"))
	for stock in ClassDB.class_get_signal_list("SceneMultiplayer"):
		if assert_has(ours.keys(), stock.name):
			assert_eq(_types(ours[stock.name]), _types(stock), stock.name)


func test_every_property_has_the_same_default_and_takes_the_same_values():
	var samples := {
		TYPE_INT: 2000, TYPE_FLOAT: 1.5, TYPE_NODE_PATH: ^"/root/A", TYPE_CALLABLE: fail
	}
	var stock := SceneMultiplayer.new()
	var ours := TandemMultiplayer.new()
	var properties := _by_name(ours.get_property_list())
	for property in ClassDB.class_get_property_list("SceneMultiplayer", true):
		var key: String = property.name
		assert_eq(properties[key].type, property.type, key)
		assert_eq(ours.get(key), stock.get(key), key)
		var value = not stock.get(key) if property.type == TYPE_BOOL else samples[property.type]
		stock.set(key, value)
		ours.set(key, value)
		assert_eq(ours.get(key), stock.get(key), key)
	assert_true(ours.multiplayer_peer is OfflineMultiplayerPeer)


func test_of_returns_the_api_of_a_node():
	var branch := add_branch()
	assert_eq(TandemMultiplayer.of(branch), branch.multiplayer)
	assert_eq(TandemMultiplayer.of(self), multiplayer)
	assert_ne(branch.multiplayer, multiplayer)


func test_of_explains_why_there_is_none():
	expect_error("TandemMultiplayer")
	assert_eq(TandemMultiplayer.of(add_branch("Stock", SceneMultiplayer.new())), null)
	var outside := Node.new()
	expect_error("tree")
	assert_eq(TandemMultiplayer.of(outside), null)
	outside.free()


func test_set_root_node_serves_a_branch():
	var branch := Node.new()
	var child := Node.new()
	branch.add_child(child)
	add_child(branch)
	var api := TandemMultiplayer.new()
	api.set_root_node(branch)
	var path := branch.get_path()
	after(get_tree().set_multiplayer.bind(null, path))
	assert_eq(api.root_path, path)
	assert_eq(child.multiplayer, api)
	assert_ne(multiplayer, api)
	peer_class = &"ENetMultiplayerPeer"
	start_server()
	await start_client(branch)
	assert_eq(api.get_peers(), PackedInt32Array([1]))
