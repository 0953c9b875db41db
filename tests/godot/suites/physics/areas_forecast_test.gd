extends "areas_test.gd"
## The same where the physics cannot be stepped by hand.


func _init() -> void:
	forecast = true
