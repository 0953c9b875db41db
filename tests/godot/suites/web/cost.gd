extends "web_case.gd"
## For `ci/bench web cpu`: the CPU time of each client's main thread in a match of Arena.

const SECONDS := 40


func measure_a_match():
	open_room()
	var game := Match.new(self)
	await add_bots(game)
	var tab := Browser.new(self, game.clients.Browser.folder)
	await tab.ask("Performance.enable", {timeDomain = "threadTicks"})
	_measure("Browser", game.clients.Browser, _seconds_of_tab.bind(tab))
	_measure("Native", game.clients.Native, _seconds_of_process.bind(game.clients.Native.program))
	await game.play(SECONDS)
	await game.end()


func _measure(label: String, client: GodotProcess, clock: Callable):
	var before: float = await clock.call()
	var count: int = await client.receive("frames", TIMEOUT)
	var msec: float = (await clock.call() - before) * 1000 / count
	print("%s: %.2f ms of CPU a frame, in %d frames" % [label, msec, count])


func _seconds_of_tab(tab: Browser) -> float:
	var metrics: Array = (await tab.ask("Performance.getMetrics")).metrics
	return metrics.filter(func(metric): return metric.name == "ThreadTime")[0].value


func _seconds_of_process(program: Program) -> float:
	var file := FileAccess.open("/proc/%d/schedstat" % program.pid, FileAccess.READ)
	return file.get_line().get_slice(" ", 0).to_float() / 1e9
