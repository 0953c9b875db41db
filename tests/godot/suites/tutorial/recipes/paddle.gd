extends Node2D  # child: TandemReplica

@onready var world := TandemMultiplayer.of(self).world


func _ready() -> void:
	world.predict(self, _step)


func _process(_delta: float) -> void:
	if world.is_owner(self):
		world.set_input(PackedByteArray([int(Input.is_action_pressed("right"))]))


func _step(node: Node2D, input: PackedByteArray, delta: float) -> void:
	if not input.is_empty() and input[0] == 1:
		node.position.x += 300.0 * delta
