extends BenchFeature
## The server frees all `count` replicated nodes of a level at once. Stock Godot has an RPC with
## their names for that.

## Whether the level's root is replicated too, and each node has a hitbox, input and predictor.
var is_nested := false
var has_parts := false

var _level := Node3D.new()


class Pawn:
	extends Node3D

	func _tandem_tick(_input: TandemInput, _delta: float) -> void:
		pass


func prepare() -> void:
	add_named(replicate(_level, []) if is_nested else _level, "Level")
	add_named(Node.new(), "Blocks", _level)
	for i in count:
		var block := replicate(Pawn.new() if has_parts else Node3D.new(), [])
		if has_parts:
			for part: Node in [TandemHitbox3D.new(), TandemInput.new(), TandemPredictor.new()]:
				block.add_child(part)
		add_named(block, "Block%d" % i, _blocks())


func is_prepared() -> bool:
	return has_arrived(_blocks().get_child(-1))


func act(_tick: int) -> void:
	if not is_server:
		return
	var names := PackedStringArray()
	for block in _blocks().get_children():
		block.queue_free()
		if not is_tandem:
			names.append(block.name)
	if not is_tandem:
		_remove.rpc(names)


func is_done() -> bool:
	return size_of(_blocks()) == 0


func _blocks() -> Node:
	return _level.get_node(^"Blocks")


@rpc("authority", "call_remote", "reliable")
func _remove(names: PackedStringArray) -> void:
	var blocks := _blocks()
	for block in names:
		blocks.get_node(block).queue_free()
