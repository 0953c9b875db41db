//! What an input says of the screen that the player acted on.

use crate::Tick;

/// What a client's screen showed in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct View {
    /// In ticks, a multiple of 1/256.
    pub time: f64,
    /// The number of the newest snapshot packet that it had.
    pub(crate) packet: u32,
    /// Bit `n` is set if it lacked the packet `n + 1` before that one.
    pub(crate) missing: u8,
}

impl View {
    pub(super) const STEPS: f64 = 256.0;

    pub(crate) fn round(time: f64) -> f64 {
        (time * Self::STEPS).floor() / Self::STEPS
    }

    /// How far before `tick` it is, in [`Self::STEPS`] to a tick.
    pub(super) fn age(&self, tick: Tick) -> i32 {
        ((f64::from(tick) - self.time) * Self::STEPS) as i32
    }

    /// Whether a packet that the client got at some point had come by this frame.
    pub(crate) fn includes(&self, packet: u32) -> bool {
        match self.packet.checked_sub(packet) {
            Some(before @ 1..=8) => self.missing >> (before - 1) & 1 == 0,
            other => other.is_some(),
        }
    }
}
