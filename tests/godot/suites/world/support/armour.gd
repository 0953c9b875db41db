extends Node
## A setter whose name does not give it away.

var armour := 0:
	set = absorb
var had_api := []


func absorb(value: int) -> void:
	armour = value
	had_api.append(multiplayer != null)
