extends Node  # a child of the predicted node

var seen := 0


func _physics_process(_delta: float) -> void:
	var stats := TandemMultiplayer.of(self).world.get_prediction_stats(get_parent())
	if stats and stats.corrections > seen:
		seen = stats.corrections
		print("%s differed; off by %.3f" % [stats.last_mismatch, stats.last_error])
