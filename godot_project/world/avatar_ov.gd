class_name WorldAvatarOV
extends TandemObject
## What only an avatar's owner hears.

signal told(text: String)


func attack_refused(reason: String) -> void:
	told.emit(reason)
