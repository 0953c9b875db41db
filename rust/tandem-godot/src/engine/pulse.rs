//! What the engine says of its own time. Each frame asks, and in a small game the binding's checks
//! and look-ups would be a good part of its whole cost.

use godot::classes::Engine;
use godot::obj::Singleton;
use godot::sys::GDExtensionMethodBindPtr as Method;

use super::direct::{Direct, ObjectPtr};
use super::guard::binds;

struct Calls {
    engine: ObjectPtr,
    tick_rate: Method,
    fraction: Method,
    is_in_step: Method,
}

thread_local! {
    static CALLS: Calls = Calls {
        engine: Engine::singleton().obj_sys(),
        tick_rate: binds::find("Engine", "get_physics_ticks_per_second", 3905245786),
        fraction: binds::find("Engine", "get_physics_interpolation_fraction", 1740695150),
        is_in_step: binds::find("Engine", "is_in_physics_frame", 36873697),
    };
}

/// Physics steps a second; at least 1.
pub fn tick_rate() -> u32 {
    // SAFETY: the engine's singleton outlives every extension, and the method returns an integer.
    let rate: i64 = CALLS.with(|it| unsafe { Direct::calls().ask(it.tick_rate, it.engine) });
    rate.max(1) as u32
}

/// How far the frame is between two physics steps.
pub fn frame_fraction() -> f64 {
    // SAFETY: the same, with a float.
    let fraction: f64 = CALLS.with(|it| unsafe { Direct::calls().ask(it.fraction, it.engine) });
    fraction.clamp(0.0, 1.0)
}

pub fn is_in_physics_step() -> bool {
    // SAFETY: the same, with a `bool`.
    CALLS.with(|it| unsafe { Direct::calls().ask::<u8>(it.is_in_step, it.engine) }) != 0
}
