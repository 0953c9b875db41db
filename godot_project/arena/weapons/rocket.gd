extends Node3D
## Flies at once on the shooter's screen. Only the server's copy does damage.

const SPEED := 20.0
const FUSE_DISTANCE := 0.9
const BLAST_RADIUS := 3.5
const DAMAGE := 60
const LIFT := 9.0
const RANGE := 100.0

## The net id of the player who fired it.
var shooter_id := 0

@onready var world := TandemMultiplayer.of(self).world
@onready var arena := Arena.around(self)


func _ready() -> void:
	arena.tree_exiting.connect(queue_free)


func _tandem_tick(_input: PackedByteArray, delta: float) -> void:
	var next := global_position - global_basis.z * SPEED * delta
	var query := PhysicsRayQueryParameters3D.create(global_position, next, Block.LAYER)
	var blocked := not get_world_3d().direct_space_state.intersect_ray(query).is_empty()
	if not blocked:
		global_position = next
	if multiplayer.is_server():
		if blocked or position.length() > RANGE or arena.get_players().any(_sets_off):
			_explode()


func _sets_off(player: Player) -> bool:
	var is_target := player.health > 0 and world.get_net_id(player) != shooter_id
	return is_target and _distance_to(player) < FUSE_DISTANCE


func _explode() -> void:
	var shooter := world.get_node_by_net_id(shooter_id) as Player
	for player in arena.get_players():
		var force := 1.0 - _distance_to(player) / BLAST_RADIUS
		if force > 0.0 and player.health > 0:
			player.velocity.y += LIFT * force
			player.hurt(roundi(DAMAGE * force * (0.3 if player == shooter else 1.0)), shooter)
	arena.effects.blast.rpc(global_position, BLAST_RADIUS)
	queue_free()


func _distance_to(player: Player) -> float:
	return global_position.distance_to(player.global_position + Vector3.UP)
