class_name Avatar
extends Node3D
## How a player looks, and what its owner sees. The TandemPredictor smooths corrections on it.

var colour: Color

@onready var player: Player = get_parent()
@onready var muzzle: Marker3D = $Head/Gun/Muzzle


func _ready() -> void:
	await player.ready
	colour = Color.from_hsv(fmod(player.api.world.get_net_id(player) * 0.618, 1.0), 0.7, 1.0)
	var paint := StandardMaterial3D.new()
	paint.albedo_color = colour
	paint.roughness = 0.4
	for part: MeshInstance3D in [$Body, $Head/Helmet, $Head/Gun/Stripe]:
		part.material_override = paint
	for part: Node3D in [$Body, $Head/Helmet, $Name]:
		part.visible = not player.is_mine()
	if player.is_mine():
		($Head/Camera as Camera3D).make_current()


func _process(_delta: float) -> void:
	visible = player.health > 0
	($Name as Label3D).text = player.nickname
	var head: Node3D = $Head
	if player.is_mine():
		# The view follows the mouse in every frame, not only in every tick.
		head.global_rotation = Vector3(player.controls.pitch, player.controls.yaw, 0)
	else:
		head.rotation.x = player.pitch
