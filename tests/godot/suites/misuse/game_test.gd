extends "arguments_case.gd"
## Every class but those of distributed objects, so also any that is new.

const GameStage := preload("game_stage.gd")
const ObjectsStage := preload("objects_stage.gd")


func before_each():
	super()
	stage = GameStage.new(self)
	classes = Surface.classes().filter(func(type): return type not in ObjectsStage.CLASSES)
	busy_state = "_state_playing"
	out_of_reach = ["TandemSession.invite_accepted", "TandemSession.port_opened"]
