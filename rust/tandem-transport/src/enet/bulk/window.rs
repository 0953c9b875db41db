//! How much of a transfer may be on its way.
//!
//! QUIC's usual controllers fill the link's queue until it loses packets, which delays the game's
//! other traffic, and crawl on a link that loses some anyway. This one steers by delay, as FAST TCP
//! does. QUIC's pacer needs a timer of a millisecond, so the pacing is here too, by the poll.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory};

use crate::lock;

/// How long a transfer may make other traffic wait in the link's queue.
const TARGET_DELAY: Duration = Duration::from_millis(40);
/// The round trip is the least of one to two such periods, which takes out jitter.
const FILTER_PERIOD: Duration = Duration::from_millis(25);
const RESTART_AFTER: Duration = Duration::from_secs(1);
const SMALLEST: f64 = 8.0 * 1200.0;
const INITIAL: f64 = 16.0 * 1200.0;
const LARGEST: f64 = (1 << 20) as f64;
/// ENet's own window. Loss alone never makes a transfer slower than it would be there.
const SMALLEST_FOR_LOSS: f64 = 65_536.0;
/// In one round trip.
const FASTEST_GROWTH: f64 = 1.5;
/// In one poll, so that it fits a socket buffer of the default size beside other traffic.
const LARGEST_BURST: f64 = 72.0 * 1024.0;

#[derive(Clone)]
pub(super) struct Window(Arc<Mutex<State>>);

struct State {
    size: f64,
    in_flight: u64,
    /// Until the first sign of a queue, it grows as fast as it may.
    is_starting: bool,
    /// The round trip with an empty queue.
    base: Duration,
    /// ENet's figure for that.
    guess: Duration,
    /// The least round trip of the last period and of this one, and when this one began.
    recent: (Duration, Duration, Instant),
    last_ack: Instant,
    round: Round,
    /// What pacing allows now, and when that was worked out.
    tokens: (f64, Instant),
}

/// Lasts until something that was sent in it is acknowledged.
struct Round {
    start: Instant,
    acked: u64,
    lost: u64,
}

impl State {
    fn new(now: Instant, guess: Duration, in_flight: u64) -> Self {
        Self {
            size: INITIAL,
            in_flight,
            is_starting: true,
            base: Duration::MAX,
            guess,
            recent: (Duration::MAX, Duration::MAX, now),
            last_ack: now,
            round: Round { start: now, acked: 0, lost: 0 },
            tokens: (SMALLEST, now),
        }
    }

    fn round_trip(&self) -> Duration {
        // The first acknowledgement after a blackout may be for a packet from before it.
        self.base.min(2 * self.guess + TARGET_DELAY).max(Duration::from_micros(1))
    }

    fn measure(&mut self, now: Instant, sample: Duration) -> Duration {
        if now >= self.recent.2 + FILTER_PERIOD {
            self.recent = (self.recent.1, sample, now);
        }
        self.recent.1 = self.recent.1.min(sample);
        self.base = self.base.min(sample);
        self.recent.0.min(self.recent.1)
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64) {
        let round_trip = self.measure(now, now.saturating_duration_since(sent));
        let queue = round_trip.saturating_sub(self.base);
        self.is_starting &= queue < TARGET_DELAY / 2;
        let growth = if self.is_starting {
            FASTEST_GROWTH
        } else {
            (self.base + TARGET_DELAY).div_duration_f64(round_trip).clamp(0.5, FASTEST_GROWTH)
        };
        if growth < 1.0 || 2.0 * self.in_flight as f64 >= self.size {
            self.size = (self.size + bytes as f64 * (growth - 1.0)).clamp(SMALLEST, LARGEST);
        }
        self.last_ack = now;
        self.round.acked += bytes;
        if sent >= self.round.start {
            self.end_round(now, round_trip, queue);
        }
    }

    fn end_round(&mut self, now: Instant, round_trip: Duration, queue: Duration) {
        // Loss beside a queue means that the queue is too short for the target.
        let tolerated = if queue > TARGET_DELAY / 3 { 0.03 } else { 0.15 };
        let Round { acked, lost, .. } = self.round;
        if lost as f64 > tolerated * (acked + lost) as f64 && self.size > SMALLEST_FOR_LOSS {
            self.size = (self.size * 0.75).max(SMALLEST_FOR_LOSS);
            self.is_starting = false;
        }
        if self.size <= SMALLEST {
            // What delay is left is not this transfer's: the route is longer, or others fill it.
            self.base = round_trip;
        }
        self.round = Round { start: now, acked: 0, lost: 0 };
    }
}

impl Window {
    pub fn new(now: Instant, round_trip: Duration) -> Self {
        Self(Arc::new(Mutex::new(State::new(now, round_trip, 0))))
    }

    pub fn set_guess(&self, round_trip: Duration) {
        lock(&self.0).guess = round_trip;
    }

    /// With an empty queue.
    pub fn round_trip(&self) -> Duration {
        lock(&self.0).round_trip()
    }

    /// The bytes that may be sent now.
    pub fn allowance(&self, now: Instant) -> usize {
        let mut state = lock(&self.0);
        let round_trip = state.round_trip();
        if now > state.last_ack + RESTART_AFTER + 2 * round_trip {
            *state = State::new(now, state.guess, state.in_flight);
        }
        let (tokens, since) = state.tokens;
        let share = (now - since).div_duration_f64(round_trip);
        let earned = (FASTEST_GROWTH * state.size * share).min(LARGEST_BURST);
        state.tokens = ((tokens + earned).min(earned.max(SMALLEST)), now);
        state.tokens.0.min(state.size - state.in_flight as f64) as usize
    }
}

impl Controller for Window {
    fn on_sent(&mut self, _now: Instant, bytes: u64, _number: u64) {
        let mut state = lock(&self.0);
        state.in_flight += bytes;
        state.tokens.0 -= bytes as f64;
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, _: &RttEstimator) {
        lock(&self.0).on_ack(now, sent, bytes);
    }

    fn on_end_acks(&mut self, _now: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        lock(&self.0).in_flight = in_flight;
    }

    fn on_congestion_event(&mut self, _now: Instant, _sent: Instant, _: bool, lost: u64) {
        let mut state = lock(&self.0);
        state.in_flight = state.in_flight.saturating_sub(lost);
        state.round.lost += lost;
    }

    fn on_mtu_update(&mut self, _mtu: u16) {}

    /// So large that QUIC neither limits nor paces anything itself.
    fn window(&self) -> u64 {
        1 << 40
    }

    fn initial_window(&self) -> u64 {
        self.window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for Window {
    fn build(self: Arc<Self>, _now: Instant, _mtu: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}
