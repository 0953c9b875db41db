class_name WorldLogin
extends TandemObject
## A client's view of the sign-in service.

signal was_refused(reason: String)


func refused(reason: String) -> void:
	was_refused.emit(reason)
