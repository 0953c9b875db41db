class_name BenchStopwatch
extends SceneTree
## Adds up the CPU time that the main thread spends on networking.
##
## As the tree's own script, it is the first to hear of a physics step or a frame, before any poll,
## signal or node. It runs from then until the harness, whose node comes last, calls `stop()`.

## Both mean nothing while it runs. The second includes waiting, for another thread or for a core.
var nsec: int = 0
var wall_usec: int = 0

var _clock: Callable


## Stopped at first. The driver has built `clock.c` beside the program.
static func install(tree: SceneTree) -> BenchStopwatch:
	var folder := OS.get_executable_path().get_base_dir()
	GDExtensionManager.load_extension(folder.path_join("clock.gdextension"))
	tree.set_script(BenchStopwatch)
	return tree


## The CPU time of Tandem's other threads. The stock peer has none.
static func workers_nsec() -> int:
	var sum := 0
	for task in DirAccess.get_directories_at("/proc/self/task"):
		if _first_line("/proc/self/task/%s/comm" % task).begins_with("tandem"):
			sum += _first_line("/proc/self/task/%s/schedstat" % task).get_slice(" ", 0).to_int()
	return sum


static func _first_line(path: String) -> String:
	var file := FileAccess.open(path, FileAccess.READ)
	return file.get_line() if file else ""


func _init() -> void:
	_clock = Engine.get_meta(&"thread_nsec")


func _physics_process(_delta: float) -> bool:
	start()
	return false


func _process(_delta: float) -> bool:
	start()
	return false


func start() -> void:
	wall_usec -= Time.get_ticks_usec()
	nsec -= _clock.call()


func stop() -> void:
	nsec += _clock.call()
	wall_usec += Time.get_ticks_usec()
