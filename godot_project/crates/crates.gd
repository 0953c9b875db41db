extends Node2D
## A co-op puzzle: the gate is open while a crate rests on the plate.

@onready var api := TandemMultiplayer.of(self)


## The server decides what is visible, and a TandemReplica on the gate and on the banner shares it.
func _physics_process(_delta: float) -> void:
	if api.session.is_authority():
		var on_plate: Array[Node2D] = $Plate.get_overlapping_bodies()
		$Gate.visible = not on_plate.any(func(body: Node) -> bool: return body is Crate)
		var in_goal: Array[Node2D] = $Goal.get_overlapping_bodies()
		if in_goal and in_goal.size() == api.session.get_players().size():
			$Solved.show()
	$Gate/Shape.disabled = not $Gate.visible


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		api.session.leave()
