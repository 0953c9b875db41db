class_name Mover
extends CharacterBody2D
## A player. Friends need no referee, so its owner moves it and the others are told the result.

const SPEED := 220.0
const JUMP_SPEED := 520.0
const GRAVITY := 1400.0

@onready var api := TandemMultiplayer.of(self)


func _ready() -> void:
	var peer := api.world.get_owner_peer(self)
	($Body as Polygon2D).color = Color.from_hsv(fmod(peer * 0.618, 1.0), 0.6, 1.0)


func _process(_delta: float) -> void:
	var player := api.session.get_player(api.world.get_owner_peer(self))
	($Name as Label).text = player.get("name", "")


func _physics_process(delta: float) -> void:
	if api.world.is_owner(self):
		walk(Input.get_axis("left", "right"), Input.is_action_just_pressed("jump"), delta)


func walk(direction: float, jump: bool, delta: float) -> void:
	velocity = Vector2(direction * SPEED, velocity.y + GRAVITY * delta)
	if jump and is_on_floor():
		velocity.y = -JUMP_SPEED
	move_and_slide()
	for i in get_slide_collision_count():
		var contact := get_slide_collision(i)
		var crate := contact.get_collider() as Crate
		if crate and contact.get_normal().x * direction < -0.5:
			crate.push(direction)
