@tool
extends RefCounted
## Keeps Godot 4.6 from crashing at the end of the headless import that first finds an extension.
##
## On finding one, the editor reloads its help in a thread, whose last act is a deferred call. An
## import ends so soon that this call runs after the help has been freed.


## Waits for that thread, so that its call is made in time.
func wait_for_help() -> void:
	# Of what a script can call, only this waits. It removes the page of a script that needs none.
	EditorInterface.get_script_editor().clear_docs_from_script(get_script())
