@tool
extends EditorExportPlugin
## Warns of a web export whose template cannot load Tandem's library.

const EXTENSION := "res://addons/tandem/tandem.gdextension"
## What to change in a preset that has this feature tag.
const REMEDIES: Dictionary[String, String] = {
	web_noextensions = "turn on Extensions Support",
	threads = "turn off Thread Support",
}
const WARNING := (
	"This web export cannot load Tandem. In its preset, under Options > Variant, %s. "
	+ "If it is to run without Tandem, exclude addons/tandem/tandem.gdextension under Resources."
)


## Export plugins run in the order of their names, and "GDExtension" may keep the file to itself.
func _get_name() -> String:
	return "Addon Tandem web"


func _export_file(path: String, _type: String, features: PackedStringArray) -> void:
	if path != EXTENSION or "web" not in features:
		return
	var remedies := PackedStringArray()
	for tag in REMEDIES:
		if tag in features:
			remedies.append(REMEDIES[tag])
	if remedies:
		get_export_platform().add_message(
			EditorExportPlatform.EXPORT_MESSAGE_WARNING, "Tandem", WARNING % " and ".join(remedies)
		)
