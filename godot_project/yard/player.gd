class_name YardPlayer
extends CharacterBody3D
## Runs, pushes, carries and throws, and drives whichever car it sits in.

const SPEED := 6.0
const REACH := 2.6
const TEAMS: Array[Material] = [preload("res://yard/blue.tres"), preload("res://yard/orange.tres")]

var team := 0
var is_bot := false

@onready var world := TandemMultiplayer.of(self).world
@onready var hands: Marker3D = $Look/Hands
@onready var tree: AnimationTree = $AnimationTree


func _ready() -> void:
	$Look/Ring.visible = world.is_owner(self) and not is_bot
	for part: MeshInstance3D in [%Shirt, %Cap]:
		part.material_override = TEAMS[team]


func _tandem_tick(input: YardInput, delta: float) -> void:
	if input.use:
		_use()
	var car := get_car()
	if car:
		car.drive(input.move, delta)
	else:
		_walk(input, delta)
	tree["parameters/run/blend_amount"] = 0.0 if car else _ground_speed() / SPEED
	tree["parameters/carry/blend_amount"] = 1.0 if get_crate() else 0.0
	tree["parameters/sit/blend_amount"] = 1.0 if car else 0.0


func get_car() -> YardCar:
	var seat := world.get_socket(self)
	return seat.owner as YardCar if seat else null


func get_crate() -> Node3D:
	var held := world.get_attached(hands)
	return held[0] if held else null


## The closest crate or car that nobody has.
func find_free(group: StringName, reach: float) -> Node3D:
	var found: Node3D
	for thing: Node3D in get_tree().get_nodes_in_group(group):
		var distance := global_position.distance_to(thing.global_position)
		var is_taken := world.get_socket(thing) != null or not world.get_attached(thing).is_empty()
		if thing.multiplayer == multiplayer and not is_taken and distance < reach:
			found = thing
			reach = distance
	return found


func _use() -> void:
	if get_car():
		world.detach(self)
		position += Vector3.UP * 0.6
		rotation = Vector3(0, rotation.y, 0)
	elif get_crate():
		world.detach(get_crate(), velocity + basis * Vector3(0, 3, -10))
		if not world.is_replaying():
			tree["parameters/throw/request"] = AnimationNodeOneShot.ONE_SHOT_REQUEST_FIRE
	else:
		var thing := find_free(&"usable", REACH)
		if thing is YardCar:
			world.attach(self, thing.get_node("Look/Seat"))
		elif thing:
			world.attach(thing, hands)


func _walk(input: YardInput, delta: float) -> void:
	var wish := Vector3(input.move.x, 0, input.move.y).limit_length() * SPEED
	velocity = velocity.move_toward(wish + Vector3.UP * velocity.y, 45.0 * delta)
	velocity.y = 8.0 if input.jump and is_on_floor() else velocity.y - 22.0 * delta
	if wish:
		rotation.y = rotate_toward(rotation.y, atan2(-wish.x, -wish.z), 14.0 * delta)
	move_and_slide()
	for index in get_slide_collision_count():
		var hit := get_slide_collision(index)
		var body := hit.get_collider() as RigidBody3D
		if body and absf(hit.get_normal().y) < 0.7:
			body.apply_central_impulse(-hit.get_normal() * 5.0)


func _ground_speed() -> float:
	return minf(Vector2(velocity.x, velocity.z).length(), SPEED)
