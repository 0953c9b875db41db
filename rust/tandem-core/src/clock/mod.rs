//! Time, counted in ticks.
//!
//! A client has no clock but its own count of physics steps. From that it derives two moments of
//! the server's time: the tick that it predicts, a little ahead, and the time that it draws, a
//! little behind.

mod lead;
mod view;
mod window;

pub(crate) use lead::LeadClock;
pub use lead::Steps;
use serde::{Deserialize, Serialize};
pub use view::ViewClock;

use crate::limits;

/// The server's pace, which it tells its clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// Ticks a second.
    pub rate: u32,
    /// The most ticks from one snapshot to the next.
    pub interval: u32,
}

impl Timing {
    pub const MAX_RATE: u32 = 1000;

    /// A `snapshot_rate` of 0 means every tick.
    pub fn new(rate: u32, snapshot_rate: f32) -> Self {
        let rate = rate.clamp(1, Self::MAX_RATE);
        let interval =
            if snapshot_rate > 0.0 { (rate as f32 / snapshot_rate).ceil() as u32 } else { 1 };
        Self { rate, interval: interval.clamp(1, 10 * rate) }
    }

    pub fn is_valid(&self) -> bool {
        (1..=Self::MAX_RATE).contains(&self.rate) && (1..=10 * self.rate).contains(&self.interval)
    }

    /// At least one.
    pub fn ticks(&self, seconds: f32) -> u32 {
        ((seconds * self.rate as f32).round() as u32).max(1)
    }

    /// How many ticks back states are kept, for baselines and for rewinding: a second or more.
    pub fn history(&self) -> u32 {
        (self.rate + 2).next_power_of_two().max(32) - 2
    }

    /// The ticks from one anchor to the next. The one in use is up to twice that behind the newest
    /// acknowledged state, which leaves half of the history for the round trip.
    pub(crate) fn anchor_interval(&self) -> u32 {
        (self.history() + 2) / 4
    }

    pub(crate) fn extrapolation(&self) -> f64 {
        (limits::EXTRAPOLATION_SECONDS * self.rate as f32).into()
    }
}
