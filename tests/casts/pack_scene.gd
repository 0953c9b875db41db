extends SceneTree
## Saves a compressed binary scene with a cast in its built-in script, as the editor would.


func _initialize() -> void:
	var script := GDScript.new()
	var padding := "# Enough to fill several blocks.\n".repeat(400)
	var cast := "@onready var api := multiplayer as SceneMultiplayer\n"
	script.source_code = "extends Node\n" + padding + cast
	script.reload()
	var node := Node.new()
	node.set_script(script)
	var scene := PackedScene.new()
	scene.pack(node)
	node.free()
	quit(ResourceSaver.save(scene, "res://packed.scn", ResourceSaver.FLAG_COMPRESS))
