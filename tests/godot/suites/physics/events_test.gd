extends PredictionTestCase
## Which of the owner's events and the server's are the same.

const FIXED_FPS := 60

var heard := []


class Shooter:
	extends Node3D

	var arguments := []

	func _tandem_tick(input, _delta: float) -> void:
		if input.fire:
			$TandemPredictor.emit_event("hit", arguments)


## How many events and cancellations the owner has of one shot.
func shoot(ours: Array, theirs: Array) -> Array:
	heard.map(func(it): it.clear())
	own.arguments = ours
	runner.arguments = theirs
	own.get_node("Input").fire = true
	await seconds(1)
	return heard.map(func(it): return it.size())


func test_arguments_may_differ_slightly_but_not_in_what_they_name():
	client = await join(TYPICAL)
	var input := build(Controls.new(), {name = "Input", events = ["fire"]})
	var scene := replicated(Shooter.new(), {}, [TandemPredictor.new(), input])
	runner = world.spawn(scene, id_of(client))
	own = await arrival(client, runner)
	var predictor: Node = own.get_node("TandemPredictor")
	heard = [record(predictor.event), record(predictor.event_cancelled)]
	await seconds(2)
	for same in [
		[[Vector3(0, 1, 0), 7], [Vector3(0.2, 1, -0.1), 7]],
		[[Vector2(30, 4)], [Vector2(38, -2)]],
		[[{damage = 41.0, part = "head"}], [{damage = 43.5, part = "head"}]],
		[[PackedVector3Array([Vector3.ONE])], [PackedVector3Array([Vector3.ONE * 1.1])]],
		[[Transform3D()], [Transform3D(Basis(Vector3.UP, 0.1), Vector3.UP * 0.1)]],
	]:
		assert_eq(await shoot(same[0], same[1]), [1, 0], str(same))
	for other in [
		[[Vector3.ZERO, 7], [Vector3.ZERO, 8]],
		[[Vector3.ZERO], [Vector3(3, 0, 0)]],
		[[Vector2.LEFT], [Vector2.RIGHT]],
		[[{damage = 10.0}], [{damage = 50.0}]],
		[["head"], ["leg"]],
		[[NAN], [1.0]],
	]:
		assert_eq(await shoot(other[0], other[1]), [2, 1], str(other))
