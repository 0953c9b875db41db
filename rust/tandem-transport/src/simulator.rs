//! The link simulator: seeded delay, jitter and loss, and a bottleneck with a queue.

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
    /// The mean number of datagrams lost in a row. At 1 or less, each is lost on its own.
    pub loss_burst: f64,
    /// The bytes a second that each direction carries; 0 for any number.
    pub rate: u32,
    /// How many bytes may wait for that rate in each direction. What finds no room is lost.
    pub queue_bytes: u32,
    pub seed: u64,
}

/// One direction of a simulated link.
pub(crate) struct DelayLine<T> {
    simulation: Simulation,
    random: fastrand::Rng,
    held: BTreeMap<(Duration, u64), T>,
    count: u64,
    last_due: Duration,
    /// When the bottleneck will have passed all that it has been given.
    busy_until: Duration,
    in_burst: bool,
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
            busy_until: Duration::ZERO,
            in_burst: false,
        }
    }

    /// `stream` tells apart the lines that share a seed. What is already held keeps its time.
    pub fn configure(&mut self, simulation: Simulation, stream: u64) {
        self.simulation = simulation;
        self.in_burst = simulation.loss >= 1.0;
        self.random.seed(simulation.seed ^ stream.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }

    /// Whether items can skip the line without any change in what happens to them.
    pub fn is_idle(&self) -> bool {
        let Simulation { latency, jitter, loss, rate, .. } = self.simulation;
        latency.is_zero() && jitter.is_zero() && loss == 0.0 && rate == 0 && self.held.is_empty()
    }

    /// Draws whether the next item, of that size, is lost.
    pub fn loses(&mut self, now: Duration, bytes: usize) -> bool {
        let Simulation { loss, loss_burst, rate, queue_bytes, .. } = self.simulation;
        // A fate that is kept for some items makes bursts, and leaves the share as it is.
        let items_a_draw = loss_burst * (1.0 - loss);
        if items_a_draw <= 1.0 || self.random.f64() * items_a_draw < 1.0 {
            self.in_burst = self.random.f64() < loss;
        }
        let queued = self.busy_until.saturating_sub(now).as_secs_f64() * f64::from(rate);
        let overflows = queued > 0.0 && queued + bytes as f64 > f64::from(queue_bytes);
        self.in_burst || overflows || self.held.len() >= Self::CAPACITY
    }

    pub fn push(&mut self, now: Duration, bytes: usize, item: T) {
        self.last_due = Duration::ZERO;
        self.push_in_order(now, bytes, item);
    }

    /// Never lets the item overtake the one before it.
    pub fn push_in_order(&mut self, now: Duration, bytes: usize, item: T) {
        let Simulation { latency, jitter, rate, .. } = self.simulation;
        self.busy_until = match rate {
            0 => now,
            _ => self.busy_until.max(now) + Duration::from_secs(bytes as u64) / rate,
        };
        let round_trip = (latency + jitter.mul_f64(2.0 * self.random.f64())).saturating_sub(jitter);
        self.last_due = self.last_due.max(self.busy_until + round_trip / 2);
        self.count += 1;
        self.held.insert((self.last_due, self.count), item);
    }

    pub fn pop(&mut self, now: Duration) -> Option<T> {
        let first = self.held.first_entry()?;
        if first.key().0 <= now { Some(first.remove()) } else { None }
    }
}
