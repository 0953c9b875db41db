//! Measures the round trip in a room. ENet's own figure takes ten seconds to follow a change.

use std::time::Duration;

use super::control::Control;

const INTERVAL: Duration = Duration::from_millis(250);
/// How long a probe waits for other traffic to share a datagram with. A world at rest sends ten a second.
const HITCH_HIKE: Duration = Duration::from_millis(125);
const SAMPLES: usize = 5;

#[derive(Default)]
pub(super) struct Probe {
    ping_at: Duration,
    /// The last ping, and when it came.
    unanswered: Option<(u16, Duration)>,
    samples: [u16; SAMPLES],
    count: usize,
}

fn stamp(time: Duration) -> u16 {
    time.as_millis() as u16
}

impl Probe {
    /// The next probe to send. `busy` says that a datagram is leaving anyway.
    pub fn poll(&mut self, now: Duration, busy: bool) -> Option<Control> {
        let wait = if busy { Duration::ZERO } else { HITCH_HIKE };
        if let Some((ping, came)) = self.unanswered.take_if(|(_, came)| now >= *came + wait) {
            return Some(Control::Pong(ping.wrapping_add(stamp(now - came))));
        }
        if now < self.ping_at + wait {
            return None;
        }
        self.ping_at = now + INTERVAL;
        Some(Control::Ping(stamp(now)))
    }

    pub fn on_ping(&mut self, now: Duration, ping: u16) {
        self.unanswered = Some((ping, now));
    }

    pub fn on_pong(&mut self, now: Duration, pong: u16) {
        // Rounding can take a round trip of almost nothing below zero.
        let round_trip = (stamp(now).wrapping_sub(pong) as i16).max(0);
        self.samples[self.count % SAMPLES] = round_trip as u16;
        self.count += 1;
    }

    /// The median of the latest samples.
    pub fn round_trip(&self) -> Option<Duration> {
        let mut samples = self.samples;
        let samples = &mut samples[..self.count.min(SAMPLES)];
        samples.sort_unstable();
        samples.get(samples.len() / 2).map(|&median| Duration::from_millis(median.into()))
    }
}
