extends Node3D  # TandemPredictor: properties = ["ammo", "cooldown"]

@export var rocket: PackedScene

var ammo := 3
var cooldown := 0.0

@onready var predictor: TandemPredictor = $TandemPredictor


func _tandem_tick(input: TandemInput, delta: float) -> void:
	cooldown = maxf(cooldown - delta, 0.0)
	if input.fire and ammo > 0 and cooldown == 0.0:
		ammo -= 1
		cooldown = 0.5
		predictor.emit_event("launched", [ammo])
		predictor.spawn(rocket, global_transform)
