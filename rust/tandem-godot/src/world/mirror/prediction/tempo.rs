//! Gives this client the host's `Engine.time_scale`. A tick's `delta` could be passed on alone, but
//! `move_and_slide` and the physics take theirs from the engine.

use std::cell::Cell;

use godot::classes::Engine;
use godot::prelude::*;

/// No host can make a client slower or faster than this.
const SCALES: (f64, f64) = (0.01, 16.0);
/// After the game has set the scale itself, the host's is ignored for this many physics steps: it
/// has most likely set both.
const PATIENCE: u32 = 120;

pub struct Tempo {
    host: Cell<f32>,
    /// The engine's, as last seen or set.
    known: Cell<f64>,
    /// The game's own, while the engine has the host's.
    own: Cell<Option<f64>>,
    has_news: Cell<bool>,
    wait: Cell<u32>,
}

impl Default for Tempo {
    fn default() -> Self {
        Self {
            host: Cell::new(1.0),
            known: Cell::new(Engine::singleton().get_time_scale()),
            own: Cell::new(None),
            has_news: Cell::new(false),
            wait: Cell::new(0),
        }
    }
}

impl Tempo {
    pub fn hear(&self, scale: f32) {
        if self.host.replace(scale) != scale {
            self.has_news.set(true);
        }
    }

    /// Once a physics step.
    pub fn follow(&self) {
        let mut engine = Engine::singleton();
        let scale = engine.get_time_scale();
        if self.known.replace(scale) != scale {
            self.own.take();
            self.wait.set(PATIENCE);
        }
        self.wait.update(|steps| steps.saturating_sub(1));
        if self.wait.get() > 0 || !self.has_news.take() || scale as f32 == self.host.get() {
            return;
        }
        let wanted = f64::from(self.host.get()).clamp(SCALES.0, SCALES.1);
        self.own.set(self.own.get().or(Some(scale)));
        self.known.set(wanted);
        engine.set_time_scale(wanted);
    }

    /// When nothing is predicted any more, which is the only way to hear of the host's.
    pub fn release(&self) {
        self.host.set(1.0);
        self.has_news.set(false);
        if let Some(own) = self.own.take()
            && Engine::singleton().get_time_scale() == self.known.replace(own)
        {
            Engine::singleton().set_time_scale(own);
        }
    }
}
