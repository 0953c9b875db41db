class_name BenchSwarm
extends BenchWorkload
## A seeded random walk that depends on the tick count alone, never on the clock.

const MIN_SPEED := 2.0
const MAX_SPEED := 8.0
const BOB_HEIGHT := 0.1
const HEALTH_PERIOD := 2.0

var _rng := RandomNumberGenerator.new()
var _step := 1.0 / Engine.physics_ticks_per_second
var _half_side: float
var _movers: PackedInt32Array
var _at := PackedVector3Array()
var _heading := PackedFloat64Array()
var _turn_rate := PackedFloat64Array()
var _speed := PackedFloat64Array()
var _stride := PackedFloat64Array()
var _health_changes_due := 0.0


## The indices of the entities that move, scattered so that they form no contiguous run.
static func pick_movers(count: int, fraction: float, rng_seed: int) -> PackedInt32Array:
	var rng := RandomNumberGenerator.new()
	rng.seed = rng_seed + 1
	var wanted := roundi(count * fraction)
	var movers := PackedInt32Array()
	for i in count:
		if rng.randi_range(0, count - i - 1) < wanted - movers.size():
			movers.append(i)
	return movers


func _init(adapter: BenchAdapter, count: int, fraction: float, rng_seed: int, side: float) -> void:
	_half_side = side / 2.0
	_rng.seed = rng_seed
	_movers = pick_movers(count, fraction, rng_seed)
	for i in count:
		_heading.append(_rng.randf_range(-PI, PI))
		_turn_rate.append(0.0)
		_speed.append(_rng.randf_range(MIN_SPEED, MAX_SPEED))
		_stride.append(_rng.randf_range(0.0, TAU))
		var at := Vector3(
			_rng.randf_range(-_half_side, _half_side),
			BOB_HEIGHT * sin(_stride[i]),
			_rng.randf_range(-_half_side, _half_side)
		)
		_at.append(at)
		entities.append(adapter.spawn(i, Transform3D(Basis(Vector3.UP, _heading[i]), at)))


func step() -> void:
	for i in _movers:
		_wander(i)
	_health_changes_due += entities.size() * _step / HEALTH_PERIOD
	while _health_changes_due >= 1.0:
		_health_changes_due -= 1.0
		var entity: Variant = entities[_rng.randi_range(0, entities.size() - 1)]
		entity.health = wrapi(entity.health - _rng.randi_range(1, 25), 1, 101)


func _wander(i: int) -> void:
	_turn_rate[i] = _turn_rate[i] * 0.9 + _rng.randf_range(-0.6, 0.6)
	_speed[i] = clampf(_speed[i] + _rng.randf_range(-0.3, 0.3), MIN_SPEED, MAX_SPEED)
	var heading := _heading[i] + _turn_rate[i] * _step
	var distance := _speed[i] * _step
	var at := _at[i] + Vector3(sin(heading), 0.0, cos(heading)) * distance
	if absf(at.x) > _half_side:
		at.x = clampf(at.x, -_half_side, _half_side)
		heading = -heading
	if absf(at.z) > _half_side:
		at.z = clampf(at.z, -_half_side, _half_side)
		heading = PI - heading
	_heading[i] = heading
	_stride[i] += distance * 2.0
	at.y = BOB_HEIGHT * sin(_stride[i])
	_at[i] = at
	entities[i].place(at, heading)
