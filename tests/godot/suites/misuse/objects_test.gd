extends "arguments_case.gd"
## The classes of distributed objects.

const ObjectsStage := preload("objects_stage.gd")


func before_each():
	super()
	stage = ObjectsStage.new(self)
	classes = ObjectsStage.CLASSES
	busy_state = "_state_running"
