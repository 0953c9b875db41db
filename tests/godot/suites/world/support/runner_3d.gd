extends CharacterBody3D

var ammo := 5
var health := 100
var jumps := 0
var shots := []
var rocket: PackedScene
## By tick, as last simulated.
var path := {}


func _tandem_tick(input, delta: float) -> void:
	rotation.y = input.yaw
	var wish := basis * Vector3(input.move.x, 0, input.move.y).limit_length() * 6.0
	velocity = Vector3(wish.x, velocity.y - 20.0 * delta, wish.z)
	if input.jump and is_on_floor():
		velocity.y = 7.0
		jumps += 1
	move_and_slide()
	if input.fire and ammo > 0:
		ammo -= 1
		$TandemPredictor.emit_event("shot", [ammo])
		if rocket:
			shots.append($TandemPredictor.spawn(rocket, global_transform))
	path[multiplayer.world.tick] = [position, is_on_floor(), is_on_wall()]
