@tool
extends "editor_case.gd"
## The editor finds casts to SceneMultiplayer, and rewrites them in one click.

const ACCEPTED := "tandem/accepted_cast_files"
const STOCK := "SceneMultiplayer"
const SCRIPT := "extends Node\n\n@onready var api := multiplayer as %s\n"
const SCENE := """[gd_scene format=3]

[sub_resource type="GDScript" id="1"]
script/source = "extends Node
@onready var api: %s = multiplayer
"

[node name="Gate" type="Node"]
script = SubResource("1")
"""

var panel: EditorDock


func before_each():
	# The size of a screen, in which the script editor has room beside the panel.
	get_tree().root.size = Vector2i(1920, 1080)
	var files := EditorInterface.get_resource_filesystem()
	await until(func(): return not files.is_scanning(), PATIENCE)
	panel = one("EditorDock", "title", "Tandem Casts")


func test_the_panel_is_out_of_sight_while_there_is_no_cast():
	assert_false(panel.is_visible_in_tree())


func test_one_click_rewrites_closed_and_open_scripts_and_scenes():
	var closed := "\ufeff" + SCRIPT.replace("\n", "\r\n")
	await _add("res://addons/other/closed.gd", closed, 3)
	await _add("res://gate.tscn", SCENE, 5)
	await _add("res://loaded.gd", SCRIPT, 3)
	await _add("res://open.gd", SCRIPT, 3)
	assert_true(panel.is_visible_in_tree())
	assert_between(panel.size.y, 100, 400)
	var loaded: Script = load("res://loaded.gd")
	await open("res://gate.tscn")

	var list: Tree = all("Tree", panel)[0]
	item_named(list, "res://open.gd:3").select(0)
	list.item_activated.emit()
	var code: CodeEdit = EditorInterface.get_script_editor().get_current_editor().get_base_editor()
	await until(func(): return code.get_caret_line() == 2)
	code.insert_text("# Not saved.", 1, 0)

	one("Button", "text", "Rewrite All", panel).pressed.emit()
	await frames(2)
	var typed := (SCRIPT % "TandemMultiplayer").replace("\n\n", "\n# Not saved.\n")
	assert_eq([code.text, FileAccess.get_file_as_string("res://open.gd")], [typed, typed])
	assert_eq(code.get_version(), code.get_saved_version())
	assert_eq(loaded.source_code, SCRIPT % "TandemMultiplayer")
	assert_eq(
		FileAccess.get_file_as_bytes("res://addons/other/closed.gd"),
		(closed % "TandemMultiplayer").to_utf8_buffer()
	)
	assert_has(scene.get_script().source_code, "api: TandemMultiplayer")
	EditorInterface.save_scene()
	assert_has(FileAccess.get_file_as_string("res://gate.tscn"), "api: TandemMultiplayer")
	assert_eq([_rows(), panel.is_visible_in_tree()], [[], false])


func test_an_api_that_the_project_makes_is_rewritten_only_along_with_a_cast():
	var maker := "extends Node\n\nvar api: %s = %s.new()\n"
	write("res://maker.gd", maker % [STOCK, STOCK])
	panel.review()
	assert_eq(_rows(), [])
	await _add("res://taker.gd", SCRIPT, 3)
	assert_eq(_rows(), ["res://maker.gd:3", "res://taker.gd:3"])
	one("Button", "text", "Rewrite All", panel).pressed.emit()
	var rewritten := maker % ["TandemMultiplayer", "TandemMultiplayer"]
	assert_eq([FileAccess.get_file_as_string("res://maker.gd"), _rows()], [rewritten, []])


func test_a_file_can_be_accepted_as_it_is_and_so_can_a_folder():
	await _add("res://vendor/kept.gd", SCRIPT, 3)
	item_named(all("Tree", panel)[0], "res://vendor/kept.gd:3").select(0)
	one("Button", "text", "Accept File", panel).pressed.emit()
	assert_eq(_rows(), [])
	assert_has(FileAccess.get_file_as_string("res://project.godot"), "res://vendor/kept.gd")
	assert_eq(FileAccess.get_file_as_string("res://vendor/kept.gd"), SCRIPT % STOCK)

	expect_error("res://vendor/kept.gd:3: multiplayer is not")
	ProjectSettings.set_setting(ACCEPTED, PackedStringArray(["", "res://vend"]))
	await until(func(): return _rows() == ["res://vendor/kept.gd:3"], PATIENCE)
	ProjectSettings.set_setting(ACCEPTED, PackedStringArray(["res://vendor/"]))
	await until(func(): return _rows().is_empty(), PATIENCE)


## Writes a file with a cast on that line, and waits until the editor has reported it.
func _add(path: String, text: String, line: int):
	var place := "%s:%d" % [path, line]
	expect_error(place + ": multiplayer is not")
	DirAccess.make_dir_recursive_absolute(path.get_base_dir())
	write(path, text % STOCK)
	var files := EditorInterface.get_resource_filesystem()
	files.scan()
	await until(func(): return place in _rows() and not files.is_scanning(), PATIENCE)


func _rows() -> Array:
	return texts(all("Tree", panel)[0]).slice(1)
