//! Lets a link's reliable streams outlive its connection.
//!
//! Each side counts the packets that it has received on each channel, and keeps those that it has
//! sent until it hears that count. On a new connection both send again from the other's counts.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::intake::PACKET_COST;

const REPORT_INTERVAL: Duration = Duration::from_millis(250);

/// A secret that names a link. It travels only encrypted, and is worth nothing in another room.
pub(super) type Ticket = [u8; 16];

/// By channel.
pub(super) type Counts = BTreeMap<u8, u64>;

#[derive(Default)]
struct Stream {
    /// How many packets came before those that are kept.
    confirmed: u64,
    kept: VecDeque<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Ledger {
    sent: BTreeMap<u8, Stream>,
    bytes: usize,
    received: Counts,
    has_news: bool,
    next_report: Duration,
}

impl Ledger {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn keep(&mut self, channel: u8, packet: &[u8]) {
        self.bytes += packet.len() + PACKET_COST;
        self.sent.entry(channel).or_default().kept.push_back(packet.to_vec());
    }

    pub fn confirm(&mut self, counts: &Counts) {
        for (channel, stream) in &mut self.sent {
            let count = counts.get(channel).copied().unwrap_or(0);
            while stream.confirmed < count
                && let Some(packet) = stream.kept.pop_front()
            {
                stream.confirmed += 1;
                self.bytes -= packet.len() + PACKET_COST;
            }
        }
    }

    pub fn unconfirmed(&self) -> impl Iterator<Item = (u8, &[u8])> {
        let streams = self.sent.iter();
        streams.flat_map(|(&channel, it)| it.kept.iter().map(move |packet| (channel, &packet[..])))
    }

    pub fn count(&mut self, channel: u8) {
        *self.received.entry(channel).or_default() += 1;
        self.has_news = true;
    }

    pub fn received(&self) -> Counts {
        self.received.clone()
    }

    /// The counts, if it is time to send them.
    pub fn report(&mut self, now: Duration) -> Option<Counts> {
        if !self.has_news || now < self.next_report {
            return None;
        }
        (self.has_news, self.next_report) = (false, now + REPORT_INTERVAL);
        Some(self.received())
    }
}
