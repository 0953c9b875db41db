//! The link simulator: seeded delay, jitter and loss.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Simulation {
    /// Added to the round trip, half each way.
    pub latency: Duration,
    /// The round trip varies by up to this much either way, which can reorder datagrams.
    pub jitter: Duration,
    /// The share of datagrams dropped in each direction, from 0 to 1.
    pub loss: f64,
    pub seed: u64,
}

/// One direction of a simulated link.
pub(crate) struct DelayLine<T> {
    simulation: Simulation,
    random: fastrand::Rng,
    held: BTreeMap<(Duration, u64), T>,
    count: u64,
    last_due: Duration,
}

impl<T> DelayLine<T> {
    /// Datagrams beyond this many are lost, as in a router.
    pub const CAPACITY: usize = 16_384;

    pub fn new() -> Self {
        Self {
            simulation: Simulation::default(),
            random: fastrand::Rng::with_seed(0),
            held: BTreeMap::new(),
            count: 0,
            last_due: Duration::ZERO,
        }
    }

    /// `stream` tells apart the lines that share a seed. What is already held keeps its time.
    pub fn configure(&mut self, simulation: Simulation, stream: u64) {
        self.simulation = simulation;
        self.random.seed(simulation.seed ^ stream.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }

    /// Whether items can skip the line without any change in what happens to them.
    pub fn is_idle(&self) -> bool {
        let Simulation { latency, jitter, loss, .. } = self.simulation;
        latency.is_zero() && jitter.is_zero() && loss == 0.0 && self.held.is_empty()
    }

    /// Draws whether the next item is lost.
    pub fn loses(&mut self) -> bool {
        self.random.f64() < self.simulation.loss || self.held.len() >= Self::CAPACITY
    }

    pub fn push(&mut self, now: Duration, item: T) {
        self.last_due = Duration::ZERO;
        self.push_in_order(now, item);
    }

    /// Never lets the item overtake the one before it.
    pub fn push_in_order(&mut self, now: Duration, item: T) {
        let Simulation { latency, jitter, .. } = self.simulation;
        let round_trip = (latency + jitter.mul_f64(2.0 * self.random.f64())).saturating_sub(jitter);
        self.last_due = self.last_due.max(now + round_trip / 2);
        self.count += 1;
        self.held.insert((self.last_due, self.count), item);
    }

    pub fn pop(&mut self, now: Duration) -> Option<T> {
        let first = self.held.first_entry()?;
        (first.key().0 <= now).then(|| first.remove())
    }
}
