//! Finds how much one client's link carries, from how the delay of its acknowledgements grows.
//!
//! There is no limit until a queue builds up. Then the server sends less than was getting through,
//! for as long as the queue takes to empty, and creeps back up. Loss alone is not taken as a sign,
//! since radio links lose packets at any rate.

use std::collections::VecDeque;

use crate::Tick;
use crate::clock::Timing;

/// A queue is one in which every packet of this long has waited, for so long.
const WATCH_SECONDS: f32 = 0.15;
const QUEUE_SECONDS: f32 = 0.025;
/// Bytes a second, below which a queue is not taken for ours.
const FLOOR: f32 = 4096.0;
/// After a queue, the limit starts at this share of what got through. One queue may have been a
/// hiccup. If the last came at about the same rate, the limit rises slowly until it is well past that.
const RESTART: f32 = 0.9;
const WELL_PAST: f32 = 1.15;
const GROWTH_PER_SECOND: [f32; 2] = [0.04, 0.8];

#[derive(Clone, Copy)]
struct Sample {
    at: Tick,
    round_trip: u32,
    /// All bytes acknowledged so far.
    delivered: u64,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Free,
    /// Less than `capacity` is sent until `until`. The packets of that tick show whether it helped.
    Draining {
        capacity: f32,
        rate: f32,
        until: Tick,
        round_trip: u32,
        expected_fall: u32,
    },
    Probing {
        capacity: f32,
        rate: f32,
    },
}

#[derive(Default)]
pub(super) struct Congestion {
    phase: Phase,
    samples: VecDeque<Sample>,
    delivered: u64,
    /// The round trip with no queue, in ticks.
    base: Option<u32>,
    /// By how much a round trip exceeds the shortest recent one, on average.
    jitter: f32,
    /// What got through during the last queue but one.
    former_capacity: f32,
    /// For how many ticks the limit has held nothing back.
    slack: u32,
}

impl Congestion {
    pub fn note_delivered(&mut self, bytes: u32) {
        self.delivered += u64::from(bytes);
    }

    /// The client's newest packet is one that was sent in tick `sent`.
    pub fn observe(&mut self, sent: Tick, now: Tick, timing: &Timing) {
        let round_trip = now - sent;
        self.samples.push_back(Sample { at: now, round_trip, delivered: self.delivered });
        let oldest = now.saturating_sub(timing.ticks(0.5).max(4 * timing.interval));
        while self.samples.pop_front_if(|sample| sample.at < oldest).is_some() {}
        let base = self.base.map_or(round_trip, |base| base.min(round_trip));
        self.base = Some(base);

        let Some(lowest) = self.lowest_lately(now, timing) else {
            return;
        };
        let excess = (round_trip - lowest).min(timing.ticks(0.1));
        self.jitter += (excess as f32 - self.jitter) / 32.0;
        if let Phase::Draining { capacity, until, round_trip: before, expected_fall, .. } =
            self.phase
        {
            if sent < until {
                return self.raise_capacity(now, timing);
            }
            self.phase = Phase::Probing { capacity, rate: RESTART * capacity };
            if lowest > base && 3 * lowest.abs_diff(before) < expected_fall {
                // Sending less made no difference, so the way is longer, or the queue is others'.
                (self.base, self.phase) = (Some(lowest), Phase::Free);
                return;
            }
        }
        // A link that is just wide enough takes until the next snapshot to carry one.
        let queue = lowest.saturating_sub(base + timing.interval - 1);
        if queue as f32 > (QUEUE_SECONDS * timing.rate as f32).max(1.0) + 2.0 * self.jitter {
            self.drain(lowest, queue, now, timing);
        }
    }

    /// The shortest of the last few round trips, unless there are too few to tell.
    fn lowest_lately(&self, now: Tick, timing: &Timing) -> Option<u32> {
        let start = now.saturating_sub(timing.ticks(WATCH_SECONDS));
        let count = self.samples.iter().rev().take_while(|sample| sample.at > start).count() + 1;
        let first = self.samples.len().checked_sub(count.max(3));
        let lowest = |first| self.samples.range(first..).map(|sample| sample.round_trip).min();
        first.and_then(lowest)
    }

    /// The bytes a second that have got through.
    fn rate_since(&self, first: &Sample, now: Tick, timing: &Timing) -> f32 {
        (self.delivered - first.delivered) as f32 * timing.rate as f32
            / (now - first.at).max(1) as f32
    }

    /// A link that had only paused shows what it can do as it catches up.
    fn raise_capacity(&mut self, now: Tick, timing: &Timing) {
        let first = self.samples.iter().rfind(|it| it.at + timing.ticks(0.25) <= now);
        let lately = first.map_or(0.0, |first| self.rate_since(first, now, timing));
        if let Phase::Draining { capacity, .. } = &mut self.phase {
            *capacity = capacity.max(RESTART * lately);
        }
    }

    fn drain(&mut self, round_trip: u32, queue: u32, now: Tick, timing: &Timing) {
        // The link has been full for as long as packets have had to wait.
        let busy = self.samples.iter().rev().take_while(|it| Some(it.round_trip) > self.base);
        let capacity = busy.last().map_or(0.0, |first| self.rate_since(first, now, timing));
        if capacity < FLOOR {
            return;
        }
        self.former_capacity = match self.phase {
            Phase::Free => 0.0,
            Phase::Draining { capacity, .. } | Phase::Probing { capacity, .. } => capacity,
        };
        // The queue has grown since these packets went through it.
        let wait = 1.5 * queue as f32 / timing.rate as f32;
        let cut = (wait / 0.3).clamp(0.15, 0.5);
        let duration = timing.ticks((wait / cut).clamp(0.3, 1.0));
        self.phase = Phase::Draining {
            capacity,
            rate: (1.0 - cut) * capacity,
            until: now + duration,
            round_trip,
            expected_fall: queue.min((cut * duration as f32) as u32),
        };
    }

    /// Once a tick: the bytes a second that the link takes, if it is known to be the limit.
    pub fn advance(&mut self, is_holding_back: bool, now: Tick, timing: &Timing) -> Option<f32> {
        self.slack = if is_holding_back { 0 } else { self.slack.saturating_add(1) };
        match &mut self.phase {
            Phase::Free => None,
            Phase::Draining { rate, until, .. } if now < *until => Some(*rate),
            Phase::Draining { capacity, .. } => Some(RESTART * *capacity),
            Phase::Probing { .. } if self.slack > timing.ticks(2.0) => {
                self.phase = Phase::Free;
                None
            }
            Phase::Probing { capacity, rate } => {
                let is_confirmed = (0.7..1.4).contains(&(self.former_capacity / *capacity));
                let is_near = is_confirmed && *rate < WELL_PAST * *capacity;
                let growth = GROWTH_PER_SECOND[usize::from(!is_near)];
                *rate *= 1.0 + growth / timing.rate as f32;
                Some(*rate)
            }
        }
    }
}
