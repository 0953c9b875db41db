//! Limits what a server takes from one client.

use std::collections::VecDeque;
use std::time::Duration;

use tandem_core::Bucket;
use tandem_core::screen::relayed_peer;

use super::Packet;
use super::outbox::Credit;
use crate::Mode;

/// What a waiting packet costs beside its bytes, so that empty ones are bounded too.
pub(super) const PACKET_COST: usize = 64;

/// What may wait from one client of a hand-made server, which has no rates.
pub(super) const PLAIN_QUEUED_BYTES: usize = 64 << 20;
/// The most of one client's reliable packets that the owner is left holding, when it says its load.
const HELD: Load = Load { packets: 2048, bytes: 3 << 20 };

/// What an endpoint's owner has taken from one client and not yet dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub packets: usize,
    pub bytes: usize,
}

/// For each client of a room. The rates hold for its reliable packets and for the others apart, and
/// it may send two seconds' worth at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub packets_per_second: u32,
    pub bytes_per_second: u32,
    /// Reliable packets over the rates wait, up to this many bytes. Tandem's clients keep within that.
    pub queued_bytes: usize,
    /// The most reliable data that may wait for a client to take it.
    pub backlog_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            packets_per_second: 4000,
            bytes_per_second: 2 << 20,
            queued_bytes: 4 << 20,
            backlog_bytes: 32 << 20,
        }
    }
}

struct Rates {
    packets: Bucket,
    bytes: Bucket,
}

impl Rates {
    fn new(limits: &Limits) -> Self {
        let bucket = |rate: u32| Bucket::new(rate.into(), 2.0 * f64::from(rate));
        Self { packets: bucket(limits.packets_per_second), bytes: bucket(limits.bytes_per_second) }
    }

    fn pay(&mut self, now: Duration, bytes: usize) -> bool {
        let allowed = self.bytes.has_token(now) && self.packets.take(now);
        if allowed {
            self.bytes.spend(bytes as f64);
        }
        allowed
    }
}

pub(super) struct Intake {
    /// Without them, everything passes.
    reliable: Option<Rates>,
    unreliable: Option<Rates>,
    waiting: VecDeque<Packet>,
    window: usize,
    /// Of the reliable packets: those that came, those that have passed, and what the client knows.
    arrived: Credit,
    taken: Credit,
    reported: Credit,
    /// What the owner last said that it holds, plus what it has been given since.
    pub load: Option<Load>,
    /// Set while too much of what it sent through the relay waits for another client.
    pub holds_relays: bool,
}

pub(super) struct Overflow;

impl Intake {
    pub fn new(limits: Option<&Limits>) -> Self {
        let (waiting, arrived, taken, reported) = Default::default();
        Self {
            reliable: limits.map(Rates::new),
            unreliable: limits.map(Rates::new),
            waiting,
            window: limits.map_or(PLAIN_QUEUED_BYTES, |limits| limits.queued_bytes),
            arrived,
            taken,
            reported,
            load: None,
            holds_relays: false,
        }
    }

    fn is_held(&self, packet: &Packet) -> bool {
        self.holds_relays && relayed_peer(&packet.data).is_some()
    }

    /// Counts a reliable packet as taken, if it may pass.
    fn take(&mut self, now: Duration, bytes: usize) -> bool {
        let is_full = |load: Load| load.packets >= HELD.packets || load.bytes >= HELD.bytes;
        if self.load.is_some_and(is_full)
            || self.reliable.as_mut().is_some_and(|rates| !rates.pay(now, bytes))
        {
            return false;
        }
        if let Some(load) = &mut self.load {
            load.packets += 1;
            load.bytes += bytes;
        }
        self.taken.add(self.window, bytes);
        true
    }

    /// Gives the packet back if it may pass now. Nothing passes before the client is `admitted`.
    pub fn offer(
        &mut self,
        now: Duration,
        packet: Packet,
        admitted: bool,
    ) -> Result<Option<Packet>, Overflow> {
        let bytes = packet.data.len();
        if packet.qos.mode != Mode::Reliable {
            if admitted && self.unreliable.as_mut().is_none_or(|it| it.pay(now, bytes)) {
                return Ok(Some(packet));
            }
            let why = if admitted { "it is over client_limits" } else { "it is not admitted" };
            log::debug!("Dropped an unreliable packet from peer {}: {why}.", packet.from.0);
            return Ok(None);
        }
        let is_too_early = !admitted && bytes > self.window;
        if is_too_early || !self.arrived.try_add(self.taken, self.window, bytes) {
            return Err(Overflow);
        }
        if admitted && self.waiting.is_empty() && !self.is_held(&packet) && self.take(now, bytes) {
            return Ok(Some(packet));
        }
        self.waiting.push_back(packet);
        Ok(None)
    }

    /// The next waiting packet, if its turn has come.
    pub fn release(&mut self, now: Duration) -> Option<Packet> {
        let next = self.waiting.front()?;
        if !self.is_held(next) && self.take(now, next.data.len()) {
            self.waiting.pop_front()
        } else {
            None
        }
    }

    /// Whether the owner has dealt with all that came.
    pub fn is_settled(&self) -> bool {
        self.waiting.is_empty() && self.load.is_none_or(|load| load.packets == 0)
    }

    /// What to tell the client, once that is worth a message.
    pub fn report(&mut self) -> Option<Credit> {
        let is_due = self.taken.large != self.reported.large
            || self.taken.bytes - self.reported.bytes > self.window as u64 / 8;
        if is_due {
            self.reported = self.taken;
        }
        is_due.then_some(self.taken)
    }

    /// The last report may have been lost with its connection.
    pub fn report_again(&mut self) {
        self.reported = Credit::default();
    }
}
