//! Godot's transfer channels and modes as ENet's, the way the stock peer maps them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rusty_enet::{Packet, PacketKind, Peer};

use super::wire::Wire;
use crate::{Mode, Qos};

/// ENet's channels 0 and 1 are transfer channel 0, reliable and not.
pub(super) const SYSTEM_CHANNELS: usize = 2;

pub(super) fn channel_of(qos: Qos) -> u8 {
    match qos {
        Qos::RELIABLE => 0,
        Qos { channel, .. } => channel.saturating_add(1),
    }
}

/// `rusty_enet` does not tell how a packet came. Where the channel leaves it open this is the
/// strictest mode possible, so that relaying never weakens a promise.
pub(super) fn qos_of(channel: u8) -> Qos {
    match channel {
        1 => Qos { channel: 0, mode: Mode::UnreliableOrdered },
        _ => Qos { channel: channel.saturating_sub(1), mode: Mode::Reliable },
    }
}

/// The bytes of reliable messages that ENet still holds for one connection, by ENet's channel.
#[derive(Default)]
pub(super) struct Backlog(Vec<(u8, Arc<AtomicUsize>)>);

/// A message that counts in a backlog until ENet drops it.
struct Counted(Vec<u8>, Arc<AtomicUsize>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0.len(), Relaxed);
    }
}

impl Backlog {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, bytes)| bytes.load(Relaxed)).sum()
    }

    pub fn bytes_on(&self, channel: u8) -> usize {
        self.counter(channel).map_or(0, |bytes| bytes.load(Relaxed))
    }

    fn counter(&self, channel: u8) -> Option<&Arc<AtomicUsize>> {
        self.0.iter().find(|(other, _)| *other == channel).map(|(_, bytes)| bytes)
    }

    fn count(&mut self, channel: u8, message: &[u8]) -> Counted {
        let counter = self.counter(channel).cloned().unwrap_or_else(|| {
            let counter = Arc::default();
            self.0.push((channel, Arc::clone(&counter)));
            counter
        });
        counter.fetch_add(message.len(), Relaxed);
        Counted(message.to_vec(), counter)
    }
}

/// Queues a message in ENet.
pub(super) fn send(peer: &mut Peer<Wire>, backlog: &mut Backlog, qos: Qos, message: &[u8]) {
    let channel = channel_of(qos);
    let packet = match qos.mode {
        Mode::Reliable => {
            Packet::new(Box::new(backlog.count(channel, message)), PacketKind::Reliable)
        }
        mode => {
            let sequenced = mode == Mode::UnreliableOrdered;
            Packet::new(message, PacketKind::AlwaysUnreliable { sequenced })
        }
    };
    // It fails only when the connection is ending, which the next poll reports.
    let _ = peer.send(channel, &packet);
}
