extends BenchFeature
## A replicated container of `count` elements, of which one changes in each tick, or none.

## "dictionary", "records", "array", "packed" or "tiles".
var kind := "dictionary"
var is_changing := true
var is_announced := false
## In place of replicating it, a script hashes it in each tick.
var is_hashed := false

var _store := Store.new()
var _tiles := TileMapLayer.new()
var _random := RandomNumberGenerator.new()
## What the client must end with. It makes the server's changes beforehand, on a copy.
var _expected: Variant


class Store:
	extends Node
	var items: Variant


func prepare() -> void:
	var property := "Tiles:tile_map_data" if kind == "tiles" else "items"
	add_named(_tiles, "Tiles", _store)
	if is_tandem:
		replicate(_store, [property])
		if is_announced:
			_store.get_node(^"Replicator").set(&"announced_properties", [property])
	elif not is_hashed:
		replicate(_store, [] if kind == "tiles" else ["items"])
		if kind == "tiles":
			_sync_tiles()
		multiplayer.set(&"max_delta_packet_size", 1 << 22)
	_fill()
	if not is_server:
		for tick in ticks:
			_change(tick)
		_expected = _contents()
		_tiles.clear()
		_store.items = null
	add_named(_store, "Store")


func is_prepared() -> bool:
	return is_server or (is_hashed and not is_tandem) or _store.items != null or _has_tiles()


func act(tick: int) -> void:
	if is_server:
		_change(tick)
		if is_hashed and not is_tandem:
			hash(_store.items)


func is_done() -> bool:
	return is_server or not is_changing or _contents() == _expected


func operations() -> int:
	return ticks


func _has_tiles() -> bool:
	return not _tiles.get_used_cells().is_empty()


func _sync_tiles() -> void:
	var config: SceneReplicationConfig = _store.get_node(^"Replicator").replication_config
	config.add_property(^"Tiles:tile_map_data")
	config.property_set_replication_mode(^"Tiles:tile_map_data", config.REPLICATION_MODE_ON_CHANGE)


func _contents() -> Variant:
	if kind != "tiles":
		return _store.items
	var cells := {}
	for cell in _tiles.get_used_cells():
		cells[cell] = _tiles.get_cell_atlas_coords(cell)
	return cells


func _fill() -> void:
	_random.seed = count
	_store.items = {dictionary = {}, records = [], array = [], packed = PackedVector3Array()}.get(
		kind
	)
	for i in count:
		match kind:
			"dictionary":
				_store.items["item_%d" % i] = i
			"records":
				_store.items.append({id = i, name = "Item %d" % i, weight = _random.randf()})
			"array":
				_store.items.append(_random.randi())
			"packed":
				_store.items.append(Vector3(i, _random.randf(), 0))
			"tiles":
				_set_tile(i)


func _change(tick: int) -> void:
	if not is_changing:
		return
	var place := _random.randi() % count
	match kind:
		"dictionary":
			_store.items["item_%d" % place] += 1
		"records":
			_store.items[place].weight += 1.0
		"array":
			_store.items.remove_at(place)
			_store.items.insert(_random.randi() % count, tick)
		"packed":
			_store.items[place] = Vector3(tick, 0, 1)
		"tiles":
			_tiles.erase_cell(_cell(_random.randi() % count))
			_set_tile(place)


func _cell(index: int) -> Vector2i:
	return Vector2i(index % 64, index >> 6)


func _set_tile(index: int) -> void:
	_tiles.set_cell(_cell(index), 0, Vector2i(_random.randi() % 8, 0))
