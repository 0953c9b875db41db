@tool
extends "editor_case.gd"
## What the editor tells of Tandem: icons, help pages, project settings and mistakes in a schema.

const SettingNotes := preload("res://addons/tandem/editor/setting_notes.gd")
## Declared `internal`, which a script cannot ask about.
const HIDDEN := ["TandemScreenedPeer"]
const SCHEMA := "res://world.dc"


func native_classes() -> Array:
	var is_ours := func(name): return ClassDB.class_get_api_type(name) == ClassDB.API_EXTENSION
	return Array(ClassDB.get_class_list()).filter(is_ours).filter(func(it): return it not in HIDDEN)


func script_classes() -> Array:
	var is_ours := func(entry): return entry.path.begins_with("res://addons/tandem/")
	return ProjectSettings.get_global_class_list().filter(is_ours)


func help_page(name: String) -> String:
	var editor := EditorInterface.get_script_editor()
	editor.goto_help("class_name:" + name)
	var page: RichTextLabel = all("RichTextLabel", all("EditorHelp", editor)[-1])[0]
	# A thread lays the page out.
	var is_there := func(): return page.is_finished() and name in page.get_parsed_text().left(60)
	await until(is_there, PATIENCE, "the page of " + name)
	return page.get_parsed_text().replace("\u00a0", " ")


func settings() -> Array:
	var is_ours := func(info): return info.name.begins_with("tandem/")
	return ProjectSettings.get_property_list().filter(is_ours)


func descriptions() -> Dictionary:
	var plugin := one("EditorPlugin", "name", &"Tandem")
	var tools: Array = plugin._removals.map(func(it): return it.get_bound_arguments().pop_front())
	return tools.filter(func(it): return it is SettingNotes)[0].descriptions


func test_every_class_has_an_icon_of_its_own():
	var extension := ConfigFile.new()
	extension.load("res://addons/tandem/tandem.gdextension")
	var paths := {}
	for name in native_classes():
		paths[name] = "res://addons/tandem/" + extension.get_value("icons", name, "")
	for entry in script_classes():
		paths[entry.class] = entry.icon
	assert_true(paths.size() >= 26)
	for name in paths:
		if assert_true(ResourceLoader.exists(paths[name]), "%s has no icon" % name):
			assert_eq(load(paths[name]).get_size(), Vector2(16, 16), name)
			assert_eq(paths.values().count(paths[name]), 1, name)


func test_the_help_describes_every_class_member_constant_and_signal():
	# Godot leaves out the texts of extensions until it has cached its own, as it just did here.
	for step in 2:
		EditorInterface.get_script_editor().clear_docs_from_script(get_script())
		await frames(2)
		if step == 0:
			GDExtensionManager.extensions_reloaded.emit()
	for name in native_classes():
		var page: String = await help_page(name)
		var lines := Array(page.split("\n", false)).filter(func(line): return line.strip_edges())
		for index in lines.size():
			if "currently no description" in lines[index]:
				fail("%s has no doc comment on: %s" % [name, lines[index - 1].strip_edges()])
		for found in (
			RegEx
			. create_from_string(r"\[/?(member|method|signal|constant|param|code)\b.*|`")
			. search_all(page)
		):
			fail("the page of %s shows markup: %s" % [name, found.get_string()])
		for constant in ClassDB.class_get_integer_constant_list(name, true):
			var entry := (
				RegEx
				. create_from_string(r"\b%s = .*\n\s*+((?!●|\w+ Descriptions).*)?" % constant)
				. search(page)
			)
			if entry:
				assert_ne(entry.get_string(1), "", "%s.%s has no doc comment" % [name, constant])
			else:
				fail("%s.%s is not on its page" % [name, constant])


## A headless editor makes no pages for scripts, so this reads what it would make them from.
func test_every_script_class_and_its_members_have_doc_comments():
	var member := RegEx.create_from_string(
		r"^(@\w+.* |static )?(func|var|const|signal|enum) [a-zA-Z](?!.*preload)"
	)
	for entry in script_classes():
		var lines := Array(FileAccess.get_file_as_string(entry.path).split("\n"))
		lines = lines.filter(func(line): return not line.begins_with("@") or " var " in line)
		for index in lines.size():
			var place := "%s has no doc comment on: %s" % [entry.class, lines[index]]
			if member.search(lines[index]):
				assert_true(lines[index - 1].begins_with("##"), place)
			elif lines[index].begins_with("extends "):
				assert_true(lines[index + 1].begins_with("##"), place)


func test_the_project_settings_dialog_describes_each_setting():
	var dialog: Window = all("ProjectSettingsEditor")[0]
	var sections: Node = all("SectionedInspector", dialog)[0]
	var tree: Tree = all("Tree", sections)[0]
	dialog.popup_centered()
	after(dialog.hide)
	sections.update_category_list()
	var shown := {}
	for item in items(tree):
		var section := str(item.get_metadata(0))
		if section.begins_with("tandem") or section == "application/config":
			item.select(0)
			await frames(3)
			shown[section] = all("Label", sections).map(func(label): return label.text)
	for info in settings():
		var text: String = descriptions()[info.name].replace("`", "")
		assert_true(text in shown.get(info.name.get_base_dir(), []), info.name)
		assert_false(text in shown["application/config"], info.name)


func test_every_number_among_the_settings_has_a_range_that_holds_its_default():
	for info in settings().filter(func(it): return it.type in [TYPE_INT, TYPE_FLOAT]):
		if info.hint != PROPERTY_HINT_ENUM and assert_eq(info.hint, PROPERTY_HINT_RANGE, info.name):
			var ends: PackedFloat64Array = info.hint_string.split_floats(",")
			assert_between(ProjectSettings.get_setting(info.name), ends[0], ends[1], info.name)


func test_the_manual_lists_each_setting_as_the_editor_shows_it():
	var rows := Array(FileAccess.get_file_as_string("res://settings.md").split("\n"))
	rows = rows.filter(func(line): return line.begins_with("| `"))
	for info in settings():
		var row := row_for(info)
		assert_true(row in rows, "docs/settings.md needs this row: " + row)
		rows.erase(row)
	assert_eq(rows, [], "docs/settings.md has rows that are out of date")


func row_for(info: Dictionary) -> String:
	var value: Variant = ProjectSettings.property_get_revert(info.name)
	var parts: PackedStringArray = info.hint_string.split(",")
	var default := str(value).trim_suffix(".0")
	var allowed := ""
	if info.hint == PROPERTY_HINT_ENUM:
		default = parts[value]
		allowed = ", ".join(parts)
	elif info.hint == PROPERTY_HINT_RANGE:
		var is_open: bool = "or_greater" in parts or parts[1].to_float() >= (1 << 31) - 1
		allowed = "%s or more" % parts[0] if is_open else "%s to %s" % [parts[0], parts[1]]
		if parts[-1].begins_with("suffix:"):
			default += " " + parts[-1].trim_prefix("suffix:")
	elif value is bool:
		default = "on" if value else "off"
	elif value is String:
		default = "`%s`" % value if value else "empty"
	var name: String = info.name.trim_prefix("tandem/")
	return "| `%s` | %s | %s | %s |" % [name, default, allowed, descriptions()[info.name]]


## Writes the schema, has the editor look for changes, and waits for [param condition].
func save_schema(source: String, condition: Callable):
	var files := EditorInterface.get_resource_filesystem()
	# The editor tells a change by the time of the file, in whole seconds.
	var now := Time.get_unix_time_from_system()
	await until(func(): return Time.get_unix_time_from_system() > now + 1.1)
	await until(func(): return not files.is_scanning(), PATIENCE)
	write(SCHEMA, source)
	files.scan_sources()
	await until(condition, PATIENCE, source)


func test_a_mistake_in_a_schema_is_reported_when_the_file_appears_and_when_it_changes():
	var output: RichTextLabel = all("RichTextLabel", all("EditorLog")[0])[0]
	var is_shown := func(text): return text in output.get_parsed_text()
	var first := "res://world.dc:2:12: unknown keyword 'brodcast'"
	var second := "res://world.dc:3:5: unknown type 'uint9'"
	expect_error(first)
	await save_schema("dclass A {\n  b(uint8) brodcast;\n};", is_shown.bind(first))
	await save_schema("dclass A {};", ResourceLoader.has_cached.bind(SCHEMA))
	assert_eq(error_count(first), 1)

	# As the editor does with each script, for its help.
	write("res://user.gd", 'const SCHEMA = preload("world.dc")\n')
	var schema: TandemSchema = (await load_threaded("res://user.gd", PATIENCE)).SCHEMA
	await save_schema("dclass B {};", func(): return "B" in schema.get_dclass_names())

	expect_error(second)
	allow_error("Failed loading resource: " + SCHEMA)
	await save_schema("dclass A {\n\n  b(uint9);\n};", is_shown.bind(second))
