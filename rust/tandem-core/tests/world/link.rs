//! One direction of a connection.

use tandem_core::wire::{Delivery, Outgoing, Topic};

pub const RATE: u32 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub rtt_ms: f64,
    pub jitter_ms: f64,
    pub loss: f64,
    pub duplication: f64,
}

impl Link {
    pub const CLEAN: Self = Self { rtt_ms: 0.0, jitter_ms: 0.0, loss: 0.0, duplication: 0.0 };
    pub const TYPICAL: Self = Self { rtt_ms: 150.0, jitter_ms: 20.0, loss: 0.02, duplication: 0.0 };
    pub const AWFUL: Self = Self { rtt_ms: 200.0, jitter_ms: 80.0, loss: 0.3, duplication: 0.1 };
}

#[derive(Default)]
pub struct Wire {
    in_flight: Vec<(f64, Topic, Vec<u8>)>,
    /// By channel.
    last_reliable: std::collections::BTreeMap<u8, f64>,
    stall: f64,
    /// The bytes a second and the queue of a bottleneck, and when it will have emptied.
    pub bottleneck: Option<(f64, f64)>,
    busy_until: f64,
    /// The bytes that got through it, and the longest wait in it, in ticks.
    pub carried: usize,
    pub longest_wait: f64,
    pub bytes: usize,
    pub largest_unreliable: usize,
}

impl Wire {
    /// Times are in ticks.
    pub fn send(&mut self, message: &Outgoing, now: f64, link: &Link, random: &mut fastrand::Rng) {
        let ticks = |ms: f64| ms * f64::from(RATE) / 1000.0;
        let mut now = now;
        if let Some((rate, queue)) = self.bottleneck {
            let (wait, rate) = ((self.busy_until - now).max(0.0), rate / f64::from(RATE));
            if wait * rate > queue && message.delivery() == Delivery::Unreliable {
                return;
            }
            self.longest_wait = self.longest_wait.max(wait);
            self.carried += message.payload.len();
            self.busy_until = now + wait + message.payload.len() as f64 / rate;
            now = self.busy_until;
        }
        let trip = |random: &mut fastrand::Rng| {
            now + ticks(link.rtt_ms / 2.0 + link.jitter_ms * random.f64())
        };
        self.bytes += message.payload.len();
        if message.delivery() != Delivery::Unreliable {
            let mut arrival = trip(random) + std::mem::take(&mut self.stall);
            while random.f64() < link.loss.min(0.9) {
                arrival += ticks(link.rtt_ms + link.jitter_ms) + 1.0;
            }
            let channel =
                if let Delivery::OnChannel(channel) = message.delivery() { channel } else { 0 };
            let last = self.last_reliable.entry(channel).or_default();
            *last = last.max(arrival);
            return self.in_flight.push((*last, message.topic, message.payload.to_vec()));
        }
        self.largest_unreliable = self.largest_unreliable.max(message.payload.len());
        for _ in 0..1 + u8::from(random.f64() < link.duplication) {
            if random.f64() >= link.loss {
                self.in_flight.push((trip(random), message.topic, message.payload.to_vec()));
            }
        }
    }

    /// The next reliable message takes this many ticks longer, as if it were resent.
    pub fn delay_reliable(&mut self, ticks: f64) {
        self.stall = ticks;
    }

    pub fn receive(&mut self, now: f64) -> Vec<(Topic, Vec<u8>)> {
        let mut due: Vec<_> =
            self.in_flight.extract_if(.., |(arrival, ..)| *arrival <= now).collect();
        due.sort_by(|a, b| a.0.total_cmp(&b.0));
        due.into_iter().map(|(_, topic, payload)| (topic, payload)).collect()
    }
}
