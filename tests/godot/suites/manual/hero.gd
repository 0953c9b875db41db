extends CharacterBody2D  # TandemReplica: state_authority = Owner, properties = ["health"]

var health := 100

@onready var world := TandemMultiplayer.of(self).world


func _physics_process(_delta: float) -> void:
	if world.is_owner(self):
		velocity = Input.get_vector("left", "right", "forward", "back") * 200.0
		move_and_slide()
