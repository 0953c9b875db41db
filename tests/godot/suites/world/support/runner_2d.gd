extends CharacterBody2D

var ammo := 5
var health := 100
var jumps := 0
## By tick, as last simulated.
var path := {}


func _tandem_tick(input, delta: float) -> void:
	velocity = Vector2(input.move.x * 300.0, velocity.y + 1000.0 * delta)
	if input.jump and is_on_floor():
		velocity.y = -350.0
		jumps += 1
	move_and_slide()
	path[multiplayer.world.tick] = [position, is_on_floor(), is_on_wall()]
