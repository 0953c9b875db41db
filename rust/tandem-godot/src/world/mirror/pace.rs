//! Keeps a client's clock in step when its frames are too slow for its physics.
//!
//! The engine runs only so many physics steps in a frame, and forgets the rest. The server does not.

use std::time::Instant;

use godot::classes::Engine;
use godot::prelude::*;

use crate::engine::pulse;

#[derive(Default)]
pub struct Pace {
    /// When the last frame began, and how many steps there have been since.
    last: Option<Instant>,
    steps: u32,
    /// The fraction of a step that is lost and not yet counted.
    lost: f64,
}

impl Pace {
    pub fn count_step(&mut self) {
        self.steps += 1;
    }

    /// Once a frame.
    pub fn count_lost_steps(&mut self) -> u32 {
        let (now, steps) = (Instant::now(), f64::from(std::mem::take(&mut self.steps)));
        let Some(then) = self.last.replace(now).filter(|_| steps > 0.0) else {
            return 0;
        };
        let missing = (now - then).as_secs_f64() * f64::from(pulse::tick_rate()) - steps;
        if missing > 0.0 && steps >= Engine::singleton().get_max_physics_steps_per_frame().into() {
            self.lost += missing;
        }
        let whole = self.lost as u32;
        self.lost = self.lost.fract();
        whole
    }
}
