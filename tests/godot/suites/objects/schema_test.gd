extends TestCase

const TIMEOUT := 300.0


func test_the_manuals_schema_packs():
	var schema := TandemSchema.new()
	if schema.parse("dclass Ship { setHeading(uint16 % 360 / 10 degrees) broadcast; };") != OK:
		push_error(schema.get_error())
	var bytes := schema.pack_field("Ship", "setHeading", [-90.0])
	var args := schema.unpack_field("Ship", "setHeading", bytes)
	assert_eq([bytes.decode_u16(0), args], [2700, [270.0]])


func test_a_file_loads_with_those_that_it_includes_and_survives_being_saved():
	var folder := make_folder()
	_write(folder.path_join("base.dc"), "dclass Base { a(); };")
	_write(folder.path_join("game.dc"), '// include "base.dc"\ndclass Game : Base { b(); };')
	var schema: TandemSchema = load(folder.path_join("game.dc"))
	assert_eq(schema.parse_file(folder.path_join("base.dc")), OK)
	assert_eq(Array(schema.get_field_names("Game")), ["a", "b"])
	ResourceSaver.save(schema.duplicate(), folder.path_join("copy.tres"))
	assert_eq(load(folder.path_join("copy.tres")).get_hash(), schema.get_hash())

	_write(folder.path_join("loop.dc"), '// include "loop.dc"')
	assert_eq(schema.parse_file(folder.path_join("loop.dc")), ERR_CYCLIC_LINK)
	assert_eq(schema.parse_file(folder.path_join("none.dc")), ERR_FILE_NOT_FOUND)
	assert_eq(schema.parse("dclass New {};\ndclass Bad { x(nope); };"), ERR_PARSE_ERROR)
	assert_has(schema.get_error(), "<source>:2:16: unknown type 'nope'")
	assert_eq(Array(schema.get_dclass_names()), ["Base", "Game"])


func test_a_file_from_windows_loads_the_same():
	var path := make_folder().path_join("windows.dc")
	var bytes := "// Caf?\r\ndclass A {\r\n\tb(uint8) ram;\r\n};".to_ascii_buffer()
	bytes[6] = ord("é")
	FileAccess.open(path, FileAccess.WRITE).store_buffer("efbbbf".hex_decode() + bytes)
	var plain := TandemSchema.new()
	plain.parse("dclass A { b(uint8) ram; };")
	assert_eq(load(path).get_hash(), plain.get_hash())


# Linux only: it needs the editor.
func test_the_editor_reports_a_mistake_and_exports_a_schema():
	var project := make_folder()
	var here := ProjectSettings.globalize_path("res://")
	DirAccess.make_dir_absolute(project.path_join(".godot"))
	OS.execute("cp", ["-r", here.path_join("addons"), project])
	OS.execute("cp", [here.path_join(".godot/extension_list.cfg"), project.path_join(".godot")])
	var preset := '[preset.0]\nname="Game"\nplatform="Linux"\nexport_filter="all_resources"\n'
	preset += 'include_filter=""\nexclude_filter=""\nrunnable=true\n[preset.0.options]\nunused=0\n'
	_write(project.path_join("export_presets.cfg"), preset)
	_write(project.path_join("project.godot"), "config_version=5\n")
	_write(project.path_join("good.dc"), "dclass Exported {};")
	_write(project.path_join("bad.dc"), "dclass A {\n  b(uint8) brodcast;\n};")
	var main := "extends SceneTree\nfunc _initialize():\n\tquit()\n"
	_write(project.path_join("main.gd"), main + '\tprint(load("good.dc").get_dclass_names())\n')
	assert_has(_godot(project, ["--import"]), "res://bad.dc:2:12: unknown keyword 'brodcast'")
	DirAccess.remove_absolute(project.path_join("bad.dc"))
	_godot(project, ["--export-pack", "Game", "game.pck"])
	DirAccess.remove_absolute(project.path_join("good.dc"))
	var pack := project.path_join("game.pck")
	assert_has(_godot(project, ["--main-pack", pack, "--script", "res://main.gd"]), '["Exported"]')


func _godot(project: String, arguments: Array) -> String:
	var output := []
	var common := ["--headless", "--path", project, "--quit-after", "1000"]
	OS.execute(OS.get_executable_path(), common + arguments, output, true)
	return output[0]


func _write(path: String, text: String):
	FileAccess.open(path, FileAccess.WRITE).store_string(text)
