extends FrameRateTestCase
## A display at 40 Hz, over 60 ticks a second.

const FIXED_FPS := 40


func test_p3_each_press_acts_once():
	await presses_act_once(HARSH)


func test_p6_motion_is_even():
	await motion_is_even(false)


func test_p6_motion_is_even_with_physics_interpolation():
	await motion_is_even(true)
