//! A client's estimate of the shared time.

use std::collections::VecDeque;
use std::time::Duration;

const SAMPLES: usize = 16;
/// Seconds of correction for each second that passes.
const SLEW: f64 = 0.05;
/// An error larger than this many seconds is corrected at once.
const STEP: f64 = 0.25;

#[derive(Default)]
pub struct SharedClock {
    /// The round trip of each recent ping, and the offset that it gave.
    samples: VecDeque<(f64, f64)>,
    /// The shared time less the local time, as it is applied.
    offset: f64,
    pings: usize,
    next_ping: Duration,
    last_poll: Duration,
}

impl SharedClock {
    /// In seconds. Before the first answer it is the local time.
    pub fn time(&self, now: Duration) -> f64 {
        now.as_secs_f64() + self.offset
    }

    pub fn is_set(&self) -> bool {
        !self.samples.is_empty()
    }

    /// Steers towards the quickest recent exchange, which had the least room for error. Gives a
    /// ping to send when one is due.
    pub fn poll(&mut self, now: Duration) -> Option<u64> {
        let most =
            SLEW * now.saturating_sub(std::mem::replace(&mut self.last_poll, now)).as_secs_f64();
        if let Some(&(_, best)) = self.samples.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            let error = best - self.offset;
            self.offset += if error.abs() > STEP { error } else { error.clamp(-most, most) };
        }
        if now < self.next_ping {
            return None;
        }
        self.pings += 1;
        self.next_ping = now + Duration::from_millis(if self.pings < 8 { 100 } else { 2000 });
        Some(now.as_micros() as u64)
    }

    pub fn answer(&mut self, now: Duration, ping: u64, time: u64) {
        let round_trip = now.saturating_sub(Duration::from_micros(ping)).as_secs_f64();
        let offset = time as f64 / 1e6 + round_trip / 2.0 - now.as_secs_f64();
        if self.samples.is_empty() {
            self.offset = offset;
        } else if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((round_trip, offset));
    }
}
