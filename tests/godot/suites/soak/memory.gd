extends RefCounted
## Samples this process's memory, and judges whether it stays flat.
##
## The first third of the samples is the warm-up. For each measure, the median of the last third
## may be no more than its allowance above the median of the middle third.

const ALLOWANCES := {
	resident_kb = 4096, engine_kb = 512, objects = 64, nodes = 8, threads = 0, files = 0
}
const FEWEST_SAMPLES := 9


static func sample() -> Dictionary:
	# Without the pages of files: the system drops those at will, which would hide a leak.
	var pages := FileAccess.open("/proc/self/statm", FileAccess.READ).get_line().split(" ")
	var orphans := int(Performance.get_monitor(Performance.OBJECT_ORPHAN_NODE_COUNT))
	return {
		resident_kb = (pages[1].to_int() - pages[2].to_int()) * 4,
		engine_kb = OS.get_static_memory_usage() >> 10,
		objects = int(Performance.get_monitor(Performance.OBJECT_COUNT)),
		nodes = (Engine.get_main_loop() as SceneTree).get_node_count() + orphans,
		threads = DirAccess.get_directories_at("/proc/self/task").size(),
		files = DirAccess.get_files_at("/proc/self/fd").size(),
	}


## The medians of the middle third and of the last.
static func medians(samples: Array, measure: String) -> Array:
	var third := floori(samples.size() / 3.0)
	var found := []
	for part in [samples.slice(-2 * third, -third), samples.slice(-third)]:
		var values: Array = part.map(func(each): return each[measure])
		values.sort()
		found.append(values[third >> 1])
	return found


## The measures that grew by more than their allowance.
static func leaks(samples: Array) -> Array:
	var grew := func(measure):
		var both := medians(samples, measure)
		return both[1] - both[0] > ALLOWANCES[measure]
	return ALLOWANCES.keys().filter(grew)
