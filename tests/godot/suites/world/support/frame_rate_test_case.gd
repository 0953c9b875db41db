class_name FrameRateTestCase
extends PredictionTestCase
## What must hold whatever the display's rate is.


func presses_act_once(link: Dictionary) -> void:
	await start(link)
	runner.ammo = 10_000
	await seconds(1)
	var shots := record(runner.get_node("TandemPredictor").event)
	for i in 300:
		own.get_node("Input").pilot = func(input):
			input.fire = true
			input.pilot = Callable()
		await ticks(4 + i % 3)
	await seconds(2)
	assert_eq([shots.size(), runner.ammo, own.ammo], [300, 9700, 9700])


## The host, the owner and an onlooker each see the runner cover the same distance in every frame.
func motion_is_even(engine_interpolates: bool) -> void:
	get_tree().physics_interpolation = engine_interpolates
	after(func(): get_tree().physics_interpolation = false)
	await start({latency_ms = 100.0})
	var onlooker := await arrival(await join(), runner)
	await seconds(6)
	own.get_node("Input").move = Vector2.DOWN
	await seconds(0.5)
	var watcher := Watcher.new()
	watcher.looks = [runner, own, onlooker].map(func(it): return it.get_node("Look"))
	add_child(watcher)
	await seconds(2)
	var even := 6.0 * get_process_delta_time()
	for index in 3:
		var steps := range(2, watcher.seen.size()).map(
			func(frame): return watcher.seen[frame][index] - watcher.seen[frame - 1][index]
		)
		assert_between(steps.min() / even, 0.9, 1.1, ["host", "owner", "onlooker"][index])
		assert_between(steps.max() / even, 0.9, 1.1, ["host", "owner", "onlooker"][index])


class Watcher:
	extends Node

	var looks := []
	var seen := []

	func _process(_delta: float) -> void:
		seen.append(looks.map(func(look): return look.get_global_transform_interpolated().origin.z))
