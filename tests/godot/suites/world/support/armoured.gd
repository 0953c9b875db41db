extends "armour.gd"
## Inherits a named setter, and has a function that only sounds like one.

var health := 0
var on_entering := []


func _enter_tree() -> void:
	on_entering = [health, armour]


func reset_health(value: int) -> void:
	health = value
