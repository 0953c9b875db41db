extends TestCase
## The project's settings make an untyped declaration an error everywhere but in the suites.


# Linux only: some need the editor.
func test_every_source_script_compiles_fully_typed():
	for path in find_files("res://", "gd"):
		if not path.begins_with("res://suites/") and not path.begins_with("res://faulty/"):
			assert_true(load(path).can_instantiate(), path)


func test_no_script_that_a_game_ships_needs_the_optional_regex_module():
	for path in find_files("res://addons/tandem", "gd"):
		if not path.begins_with("res://addons/tandem/editor/"):
			assert_false("RegEx" in FileAccess.get_file_as_string(path), path)


func test_an_untyped_script_does_not_compile():
	for folder in ["addons/tandem", "arena", "runner"]:
		var script := GDScript.new()
		script.resource_path = "res://%s/untyped.gd" % folder
		script.source_code = "var untyped = 1\n"
		expect_error("has no static type")
		assert_eq(script.reload(), ERR_PARSE_ERROR, folder)
