extends CharacterBody2D
## A guest runs at the host, and shoots.

var hits := 0


func _tandem_tick(input: TandemInput, _delta: float) -> void:
	velocity.x = 100.0 if input.charge and position.x < 100.0 else 0.0
	move_and_slide()
	if input.charge and multiplayer.is_server() and $Gun.cast():
		hits += 1
