extends TestCase
## A whole game in two processes, from its sources and exported. The processes make the checks.

const TIMEOUT := 300.0
const PLAYER := "res://suites/game/files/player_process.gd"
const KEEPER := "*uid://btandemcrate1"
## Replaces the `--headless --path PROJECT` that a launched Godot gets.
const FROM_PACK := 'exe=$1; shift 4; cd "$0" && exec "$exe" --headless --main-pack game.pck "$@"'


func test_the_default_api_changes_scene_and_an_autoloads_replicas_stay():
	assert_eq(await play({"autoload/Keeper": KEEPER}, []), [{remapped = false}, {remapped = false}])


# Linux only: it exports with the editor.
func test_r9_an_exported_game_behaves_the_same():
	var wrapper := ["sh", "-c", FROM_PACK, export_game()]
	assert_eq(await play({}, wrapper), [{remapped = true}, {remapped = true}])


func play(settings: Dictionary, wrapper: Array) -> Array:
	var server := launch(PLAYER, null, true, settings, wrapper)
	var client := launch(PLAYER, await server.receive("port"), true, settings, wrapper)
	for step in ["has the pet", "has the yard"]:
		server.post(step, await client.receive(step))
	return [await client.result(), await server.result()]


## Returns a folder that holds the pack and the addon's library, and no source.
func export_game() -> String:
	var project := make_folder()
	for folder in ["runner", "addons/tandem", "suites/game/files"]:
		copy_folder(folder, project)
	DirAccess.copy_absolute("res://export_presets.cfg", project.path_join("export_presets.cfg"))
	var settings := ConfigFile.new()
	settings.load("res://project.godot")
	settings.set_value("autoload", "Keeper", KEEPER)
	settings.save(project.path_join("project.godot"))
	# Godot aborts at the end of an import that first discovers an extension.
	DirAccess.make_dir_absolute(project.path_join(".godot"))
	var extensions := ".godot/extension_list.cfg"
	DirAccess.copy_absolute("res://" + extensions, project.path_join(extensions))

	var game := make_folder()
	var arguments := ["--headless", "--path", project, "--export-pack", "pack", game + "/game.pck"]
	var output := []
	assert_eq(OS.execute(OS.get_executable_path(), arguments, output, true), 0, str(output))
	var pack := FileAccess.get_file_as_bytes(game + "/game.pck").hex_encode()
	var is_packed := func(path): return path.to_utf8_buffer().hex_encode() in pack
	var parts := ["stats/probe.gdc", "editor/plugin.gdc", "icons/replica.svg.import"]
	assert_eq(parts.filter(is_packed), ["stats/probe.gdc"], "the editor's tools are left out")
	copy_folder("addons/tandem/bin", game)
	return game


func copy_folder(folder: String, to: String) -> void:
	DirAccess.make_dir_recursive_absolute(to.path_join(folder))
	for file in DirAccess.get_files_at("res://" + folder):
		var path := folder.path_join(file)
		DirAccess.copy_absolute("res://" + path, to.path_join(path))
	for child in DirAccess.get_directories_at("res://" + folder):
		copy_folder(folder.path_join(child), to)
