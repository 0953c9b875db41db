//! Keeps a client just far enough ahead of the server for its input to arrive in time.

use super::Timing;
use super::window::{DelayWindow, LossMeter};
use crate::Tick;

/// The ticks to simulate in one physics step: usually one, and two or none while steering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    pub first: Tick,
    pub count: u32,
    /// The clock was set, so what was predicted so far no longer leads up to `first`.
    pub jumped: bool,
}

impl Steps {
    pub fn ticks(&self) -> std::ops::Range<Tick> {
        self.first..self.first.saturating_add(self.count)
    }
}

#[derive(Default)]
pub struct LeadClock {
    /// The last tick that was handed out.
    tick: Tick,
    /// For inputs sent in local step `s`, the first tick that could use them, less `s`.
    /// Steering does not change this, so the loop cannot oscillate.
    arrivals: DelayWindow,
    loss: LossMeter,
    /// What to add to the local step, once that is known.
    offset: Option<i64>,
    synced: bool,
    steps_too_early: u32,
}

impl LeadClock {
    pub fn tick(&self) -> Tick {
        self.tick
    }

    pub fn is_synced(&self) -> bool {
        self.synced
    }

    /// The best guess until the first report.
    pub fn start(&mut self, server_tick: Tick) {
        self.tick = server_tick;
    }

    pub fn report(&mut self, step: u32, arrival: i64, lost: bool, timing: &Timing) {
        self.loss.count(lost);
        self.arrivals.push(step.into(), arrival as f64, 4.0, timing);
        // The input of a tick goes out again with each later one, so a spare tick covers a loss.
        let margin = 1 + self.loss.spare_packets();
        self.offset =
            self.arrivals.quantile(0.99).map(|arrival| arrival as i64 + i64::from(margin));
    }

    /// The first tick that an input which is sent in local step `step` can still be in time for.
    pub fn first_in_reach(&self, step: u32) -> Tick {
        let quickest = self.arrivals.quantile(0.0).filter(|_| self.synced);
        quickest.map_or(0, |arrival| (f64::from(step) + arrival) as Tick)
    }

    pub fn advance(&mut self, step: u32, timing: &Timing) -> Steps {
        let next = i64::from(self.tick) + 1;
        let behind = self.offset.map_or(0, |offset| i64::from(step) + offset - next);
        let jumped =
            self.offset.is_some() && (!self.synced || behind.abs() > timing.ticks(0.3).into());
        self.synced |= jumped;
        self.steps_too_early = if behind < 0 { self.steps_too_early + 1 } else { 0 };
        // Being early costs only a little latency, so a single tick of it is given up slowly.
        let patience = if behind == -1 { timing.ticks(1.0) } else { 3 };
        let count = match behind {
            _ if jumped => 1,
            1.. => 2,
            ..=-1 if self.steps_too_early >= patience => 0,
            _ => 1,
        };
        if count == 0 {
            self.steps_too_early = 0;
        }
        let first =
            (if jumped { next + behind } else { next }).clamp(1, i64::from(Tick::MAX - 2)) as Tick;
        self.tick = first + count - 1;
        Steps { first, count, jumped }
    }
}
