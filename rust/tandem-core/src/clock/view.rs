//! Chooses the moment at which a client draws remote objects: as late as the jitter allows.

use super::Timing;
use super::window::{DelayWindow, LossMeter};
use crate::input::View;
use crate::{Tick, limits};

#[derive(Default)]
pub struct ViewClock {
    /// The local time at which a snapshot came, less its tick.
    arrivals: DelayWindow,
    pub loss: LossMeter,
    newest: Tick,
    target: f64,
    /// The local time of the last frame, and what was taken from it to get the view time.
    frame: Option<(f64, f64)>,
    time: f64,
}

impl ViewClock {
    /// How much faster or slower than real time the view may run while it adapts.
    const MAX_SLEW: f64 = 0.08;

    pub fn newest(&self) -> Tick {
        self.newest
    }

    pub fn observe(&mut self, now: f64, tick: Tick, timing: &Timing) {
        let delay = now - f64::from(tick);
        if tick == self.newest || tick.saturating_add(timing.ticks(0.25)) < self.newest {
            return;
        }
        self.newest = self.newest.max(tick);
        self.arrivals.push(now, delay, 2.0, timing);
        let late = self.arrivals.quantile(0.95).unwrap_or(delay);
        let usual = self.arrivals.quantile(0.5).unwrap_or(delay);
        let spare = f64::from(timing.interval * self.loss.spare_packets());
        let most = usual + f64::from(timing.ticks(limits::VIEW_DELAY_SECONDS));
        self.target = (late + spare).min(most) + f64::from(timing.interval);
    }

    /// The view time for a frame at local time `now`. It never goes back.
    pub fn advance(&mut self, now: f64, timing: &Timing) -> f64 {
        let (then, mut offset) = self.frame.unwrap_or((now, self.target));
        let (error, elapsed) = (self.target - offset, (now - then).max(0.0));
        if error.abs() > timing.ticks(0.2).into() {
            offset = self.target;
        } else {
            let slew =
                (error * 8.0 / f64::from(timing.rate)).clamp(-Self::MAX_SLEW, Self::MAX_SLEW);
            offset += (slew * elapsed).clamp(-error.abs(), error.abs());
        }
        self.frame = Some((now, offset));
        let newest = f64::from(self.newest);
        // At rest the server speaks only a few times a second; past that it has stalled.
        let latest = newest + f64::from(timing.ticks(0.25));
        let earliest = newest - f64::from((timing.history() / 2).max(3 * timing.interval));
        self.time = self.time.max(View::round((now - offset).clamp(earliest, latest)));
        self.time
    }
}
