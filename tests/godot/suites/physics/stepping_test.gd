extends TestCase
## The stepping of the physics by hand.

const JOLT := true
const RELEASE := true
const REPLAY := TandemWorld.PHYSICS_REPLAY
const FORECAST := TandemWorld.PHYSICS_FORECAST
const Process := preload("stepping_process.gd")


## What the manual promises for the engine that runs this.
static func stock_mode():
	var version := Engine.get_version_info()
	var is_tried: bool = version.hex == 0x040603 and version.status == "stable"
	var is_x86 := Engine.get_architecture_name() == "x86_64"
	return REPLAY if is_tried and is_x86 and OS.get_name() in ["Linux", "Windows"] else FORECAST


func test_a_tried_build_replays_and_the_trial_moves_nothing_of_the_games():
	var process := Process.new()
	add_child(process)
	assert_eq(await process.fall_beside_the_trial(), [stock_mode(), stock_mode(), true])


func test_the_setting_forces_a_forecast():
	var world := TandemMultiplayer.of(self).world
	ProjectSettings.set_setting("tandem/physics/replay", false)
	assert_eq(world.get_physics_mode(), FORECAST)
	ProjectSettings.set_setting("tandem/physics/replay", true)
	assert_eq(world.get_physics_mode(), stock_mode())
