//! Keeps a client's clock in step when its frames are too slow for its physics.
//!
//! The engine runs only so many physics steps in a frame, and forgets the rest. The server does not.

use std::time::Instant;

use godot::classes::Engine;
use godot::prelude::*;

#[derive(Default)]
pub struct Pace {
    /// When the last frame began, and the engine's counts of frames and of steps then.
    last: Option<(Instant, u64, u64)>,
    /// The fraction of a step that is lost and not yet counted.
    lost: f64,
}

impl Pace {
    /// Once a frame.
    pub fn count_lost_steps(&mut self) -> u32 {
        let (engine, now) = (Engine::singleton(), Instant::now());
        let (frames, steps) = (engine.get_process_frames(), engine.get_physics_frames());
        let last = self.last.replace((now, frames, steps));
        if let Some((then, _, before)) = last.filter(|&(_, frame, _)| frame + 1 == frames)
            && steps - before >= engine.get_max_physics_steps_per_frame() as u64
        {
            let rate = f64::from(engine.get_physics_ticks_per_second());
            self.lost += ((now - then).as_secs_f64() * rate - (steps - before) as f64).max(0.0);
        }
        let whole = self.lost as u32;
        self.lost = self.lost.fract();
        whole
    }
}
