extends Node3D
## A level of as many replicated blocks as its trial asks for.


func _ready() -> void:
	var trial: BenchFeature = get_parent()
	for i in trial.count:
		trial.add_named(trial.replicate(Node3D.new(), []), "Block%d" % i, self)
