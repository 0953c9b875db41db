//! One peer's input on the server: exactly one frame a tick, however many arrive.

use std::collections::BTreeMap;

use super::{Channel, Frame};
use crate::clock::Timing;
use crate::{Tick, limits};

/// The input for one tick.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub frame: &'a Frame,
    /// The frame already served an earlier tick, so its presses are spent.
    pub repeated: bool,
}

impl<'a> Input<'a> {
    pub(crate) fn on(self, channel: Channel) -> Option<(&'a [u8], bool)> {
        Some((self.frame.get(channel)?, self.repeated))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputStats {
    /// Distinct frames that arrived, or that an idle one stood for.
    pub received: u64,
    /// Ticks whose own frame was there in time.
    pub applied: u64,
    /// Frames that came after their tick.
    pub late: u64,
    /// Ticks that used the last frame again.
    pub repeated: u64,
    /// Ticks that had no input at all, since the first frame.
    pub missing: u64,
    /// Further copies of frames that had arrived.
    pub duplicates: u64,
    /// The ticks that the applied frames spent waiting, in all.
    pub waited: u64,
}

#[derive(Default)]
pub struct InputBuffer {
    /// With the tick during which each arrived.
    waiting: BTreeMap<Tick, (Frame, Tick)>,
    late_presses: BTreeMap<Tick, Frame>,
    /// The ticks that a frame has come for, each with the newest snapshot packet that it knew.
    seen: BTreeMap<Tick, u32>,
    current: Option<Frame>,
    /// The newest tick that a frame was used for, and a newer frame that came too late for its own.
    used: Tick,
    overdue: Option<Frame>,
    /// For how many ticks `current` has been repeated.
    repeats: u32,
    /// For how many it had waited.
    waited: u64,
    pub stats: InputStats,
}

impl InputBuffer {
    const WINDOW_SECONDS: f32 = 1.0;
    /// A client cannot save up presses and spend them at once.
    const MAX_LATE_PRESSES: usize = 8;

    /// `now` is the last tick that was simulated.
    pub fn receive(&mut self, tick: Tick, frame: Frame, now: Tick, timing: &Timing) {
        if tick.abs_diff(now) > timing.ticks(Self::WINDOW_SECONDS) {
            return;
        }
        // After the server has stalled, a client's clock goes back and gives these ticks again.
        if self.seen.get(&tick).is_some_and(|&packet| packet >= frame.view.packet) {
            self.stats.duplicates += 1;
            return;
        }
        self.seen.insert(tick, frame.view.packet);
        self.stats.received += 1;
        if tick <= now {
            self.stats.late += 1;
            if tick > self.used && !frame.press {
                (self.used, self.overdue) = (tick, Some(frame));
                return;
            }
        } else if !self.waiting.get(&tick).is_some_and(|(earlier, _)| earlier.press) {
            self.waiting.insert(tick, (frame, now));
            return;
        }
        if frame.press && self.late_presses.len() < Self::MAX_LATE_PRESSES {
            self.late_presses.insert(tick, frame);
        }
    }

    pub fn advance(&mut self, tick: Tick, timing: &Timing) {
        let oldest = tick.saturating_sub(timing.ticks(Self::WINDOW_SECONDS));
        while self.seen.first_key_value().is_some_and(|(&seen, _)| seen < oldest) {
            self.seen.pop_first();
        }
        let mut frame = self.waiting.remove(&tick).map(|(frame, arrived)| {
            self.waited = u64::from(tick - arrived - 1);
            frame
        });
        let mut on_time = frame.is_some();
        if on_time {
            self.used = tick;
        }
        // It is a better guess than the last, and all that a client with slow frames may send.
        frame = frame.or(self.overdue.take());
        // A late press takes over a tick whole, so that its aim and its view stay together.
        if !frame.as_ref().is_some_and(|frame| frame.press) {
            frame = self.late_presses.pop_first().map(|(_, press)| press).or(frame);
        }
        let lifetime =
            if self.is_idle() { limits::IDLE_INPUT_SECONDS } else { limits::INPUT_REPEAT_SECONDS };
        if frame.is_some() {
            (self.current, self.repeats) = (frame, 0);
        } else if self.repeats < timing.ticks(lifetime) {
            // An idle frame stands for this tick's own.
            on_time = self.is_idle();
            self.stats.received += u64::from(on_time);
            self.repeats += 1;
            self.current.iter_mut().for_each(|frame| frame.view.time += 1.0);
        } else {
            self.current = None;
        }
        match self.current {
            _ if on_time => {
                self.stats.applied += 1;
                self.stats.waited += self.waited;
            }
            _ if self.stats.received == 0 => {}
            Some(_) => self.stats.repeated += 1,
            None => self.stats.missing += 1,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.current.as_ref().is_some_and(|frame| frame.is_idle)
    }

    /// Whether the client sends a frame for every tick.
    pub fn is_active(&self) -> bool {
        self.current.as_ref().is_some_and(|frame| !frame.is_idle)
    }

    /// The frame of a later tick, if it has come.
    pub fn waiting(&self, tick: Tick) -> Option<&Frame> {
        Some(&self.waiting.get(&tick)?.0)
    }

    pub fn current(&self) -> Option<Input<'_>> {
        self.current
            .as_ref()
            .map(|frame| Input { frame, repeated: self.repeats > 0 && !frame.is_idle })
    }
}
