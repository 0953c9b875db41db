extends TandemInput  # events = ["fire"]

@export var fire: bool

@onready var ray: TandemRayCast3D = $"../Camera3D/TandemRayCast3D"


func _gather() -> void:
	fire = Input.is_action_just_pressed("fire")


func _physics_process(_delta: float) -> void:
	if fire and multiplayer.is_server():
		var hit := ray.cast()
		if hit:
			hit.collider.get_node("Health").points -= 10
