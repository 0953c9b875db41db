//! Limits what a room's server takes from one client.

use std::collections::VecDeque;
use std::time::Duration;

use tandem_core::Bucket;

use super::Packet;
use crate::Mode;

/// What a waiting packet costs beside its bytes, so that empty ones are bounded too.
pub(super) const PACKET_COST: usize = 64;

/// For each client of a room. A client may send two seconds' worth at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub packets_per_second: u32,
    pub bytes_per_second: u32,
    /// Reliable packets over the rates wait, up to this many bytes.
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

pub(super) struct Intake {
    packets: Bucket,
    bytes: Bucket,
    waiting: VecDeque<Packet>,
    /// How many more bytes may wait.
    room: usize,
}

pub(super) struct Overflow;

impl Intake {
    pub fn new(limits: &Limits) -> Self {
        let bucket = |rate: u32| Bucket::new(rate.into(), 2.0 * f64::from(rate));
        Self {
            packets: bucket(limits.packets_per_second),
            bytes: bucket(limits.bytes_per_second),
            waiting: VecDeque::new(),
            room: limits.queued_bytes,
        }
    }

    fn pay(&mut self, now: Duration, bytes: usize) -> bool {
        let allowed = self.bytes.has_token(now) && self.packets.take(now);
        if allowed {
            self.bytes.spend(bytes as f64);
        }
        allowed
    }

    /// Gives the packet back if it may pass now. Nothing passes before the client is `admitted`.
    pub fn offer(
        &mut self,
        now: Duration,
        packet: Packet,
        admitted: bool,
    ) -> Result<Option<Packet>, Overflow> {
        if admitted && self.waiting.is_empty() && self.pay(now, packet.data.len()) {
            return Ok(Some(packet));
        }
        if packet.lane.mode == Mode::Reliable {
            self.room = self.room.checked_sub(packet.data.len() + PACKET_COST).ok_or(Overflow)?;
            self.waiting.push_back(packet);
        }
        Ok(None)
    }

    /// The next waiting packet, if its turn has come.
    pub fn release(&mut self, now: Duration) -> Option<Packet> {
        let bytes = self.waiting.front()?.data.len();
        self.pay(now, bytes).then_some(())?;
        self.room += bytes + PACKET_COST;
        self.waiting.pop_front()
    }
}
