//! Godot's transfer channels and modes as ENet's, the way the stock peer maps them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rusty_enet::{Packet, PacketKind};

use crate::{Lane, Mode};

/// ENet's channels 0 and 1 are transfer channel 0, reliable and not.
pub(super) const SYSTEM_CHANNELS: usize = 2;

pub(super) fn channel_of(lane: Lane) -> u8 {
    match lane {
        Lane::RELIABLE => 0,
        Lane { channel, .. } => channel.saturating_add(1),
    }
}

/// `rusty_enet` does not tell how a packet came. Where the channel leaves it open this is the
/// strictest mode possible, so that relaying never weakens a promise.
pub(super) fn lane_of(channel: u8) -> Lane {
    match channel {
        1 => Lane { channel: 0, mode: Mode::UnreliableOrdered },
        _ => Lane { channel: channel.saturating_sub(1), mode: Mode::Reliable },
    }
}

/// The bytes of reliable messages that ENet still holds for one connection.
#[derive(Clone, Default)]
pub(super) struct Backlog(Arc<AtomicUsize>);

/// A message that counts in a backlog until ENet drops it.
struct Counted(Vec<u8>, Backlog);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.0.fetch_sub(self.0.len(), Relaxed);
    }
}

impl Backlog {
    pub fn bytes(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub fn packet(&self, mode: Mode, message: &[u8]) -> Packet {
        if mode != Mode::Reliable {
            let sequenced = mode == Mode::UnreliableOrdered;
            return Packet::new(message, PacketKind::AlwaysUnreliable { sequenced });
        }
        self.0.fetch_add(message.len(), Relaxed);
        Packet::new(Box::new(Counted(message.to_vec(), self.clone())), PacketKind::Reliable)
    }
}
