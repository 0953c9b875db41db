//! What a game can read and set of ENet itself, as it can with Godot's own peer.

use std::time::Duration;

use rusty_enet::Peer;

use super::wire::Wire;
use super::{Codec, Enet};
use crate::Connection;

/// ENet's figures for one connection, in its own units.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub round_trip_variance: Duration,
    /// In 65,536ths.
    pub loss_variance: u32,
}

/// Keeps ENet's own time-out from coming before one that is measured outside it.
pub(super) fn outlast(peer: &mut Peer<Wire>, timeout: Duration) {
    let backstop = u32::try_from(timeout.as_millis() * 3).unwrap_or(u32::MAX);
    peer.set_timeout(0, backstop, backstop);
}

impl Enet {
    /// Both sides need the same one. `None` turns compression off.
    pub fn compress(&mut self, codec: Option<Box<dyn Codec>>) {
        self.host.socket_mut().codec = codec;
    }

    /// In bytes a second; 0 for no limit.
    pub fn limit_bandwidth(&mut self, incoming: u32, outgoing: u32) {
        let limit = |rate: u32| Some(rate).filter(|&rate| rate > 0);
        // It fails only for a limit of 0.
        let _ = self.host.set_bandwidth_limit(limit(incoming), limit(outgoing));
    }

    /// ENet's three numbers, of which 0 is the default. A room's connection has a simpler rule, and
    /// ends after `maximum_ms` of silence.
    pub fn set_timeout(
        &mut self,
        connection: Connection,
        [limit, minimum_ms, maximum_ms]: [u32; 3],
    ) {
        let default = self.timeout;
        let Some((slot, peer)) = self.slot_mut(connection) else { return };
        let asked = (maximum_ms > 0).then(|| Duration::from_millis(maximum_ms.into()));
        slot.timeout = slot.timeout.and(asked.or(default));
        match slot.timeout {
            Some(timeout) => outlast(peer, timeout),
            None => peer.set_timeout(limit, minimum_ms, maximum_ms),
        }
    }

    pub fn ping(&mut self, connection: Connection) {
        if let Some((_, peer)) = self.slot_mut(connection) {
            peer.ping();
        }
    }

    pub fn set_ping_interval(&mut self, connection: Connection, milliseconds: u32) {
        if let Some((_, peer)) = self.slot_mut(connection) {
            peer.set_ping_interval(milliseconds);
        }
    }

    pub fn statistics(&mut self, connection: Connection) -> Statistics {
        self.slot_mut(connection).map_or_else(Statistics::default, |(_, peer)| Statistics {
            round_trip_variance: peer.round_trip_time_variance(),
            loss_variance: peer.packet_loss_variance(),
        })
    }
}
