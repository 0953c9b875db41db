extends CharacterBody3D
## Steers by functions that each system's C library computes in its own way, and by no input.

var age := 0
var jumps := 0
var walls := 0


func _tandem_tick(_input, delta: float) -> void:
	age += 1
	rotation.y = age * 0.012 + sin(age * 0.07) * 0.5
	var wish := basis.x * (7.0 + pow(1.0 + cos(age * 0.03), 1.5))
	velocity = Vector3(wish.x, velocity.y - 20.0 * delta, wish.z * exp(-0.7))
	if age % 90 == 0 and is_on_floor():
		velocity.y = 7.0
		jumps += 1
	move_and_slide()
	walls += int(is_on_wall())
