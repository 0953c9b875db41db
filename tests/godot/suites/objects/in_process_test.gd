extends "res://suites/objects/repositories.gd"


func before_each():
	await start_world()
