//! `TandemHost`: what games call on the stock peer's `host`.

use godot::prelude::*;

use super::connection::TandemPacketPeer;
use super::{Active, TandemPeer, codecs};

/// Names a peer from its opening to its close, and does not keep it open.
#[derive(Clone, Copy)]
pub(super) struct Opening(InstanceId, u32);

impl TandemPeer {
    pub(super) fn opening(&self) -> Opening {
        Opening(self.base().instance_id(), self.openings)
    }
}

impl Opening {
    /// `None` once it has closed.
    pub fn peer(self) -> Option<Gd<TandemPeer>> {
        let peer = crate::engine::upgrade::<TandemPeer>(self.0)?;
        let is_open = peer.bind().openings == self.1 && peer.bind().active.is_some();
        is_open.then_some(peer)
    }

    /// `action` must run no script.
    pub fn with<T>(self, action: impl FnOnce(&mut Active) -> T) -> Option<T> {
        self.peer()?.bind_mut().active.as_mut().map(action)
    }
}

/// The [member TandemPeer.host] of an open peer, with the methods of [ENetConnection] that games
/// commonly use. They take that class's constants. Once the peer has closed, they do nothing.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemHost {
    opening: Opening,
}

impl TandemHost {
    pub(super) fn of(opening: Opening) -> Gd<Self> {
        Gd::from_object(Self { opening })
    }
}

#[godot_api]
impl TandemHost {
    /// Compresses each datagram in one of the [enum ENetConnection.CompressionMode]s. The server and
    /// all its clients must use the same one. Logs an error for any other number.
    #[func]
    fn compress(&self, mode: i32) {
        let Ok(codec) = codecs::codec(mode) else {
            godot_error!(
                "host.compress({mode}): give one of ENetConnection's COMPRESS_ constants."
            );
            return;
        };
        self.opening.with(|active| {
            active.compression = mode;
            if let Some(enet) = active.driver.endpoint().enet() {
                enet.compress(codec);
            }
        });
    }

    /// In bytes a second, with 0 for no limit, as in [method TandemPeer.create_server].
    #[func]
    fn bandwidth_limit(
        &self,
        #[opt(default = 0)] in_bandwidth: i32,
        #[opt(default = 0)] out_bandwidth: i32,
    ) {
        let (Ok(incoming), Ok(outgoing)) = (in_bandwidth.try_into(), out_bandwidth.try_into())
        else {
            godot_error!("host.bandwidth_limit(): a limit must be 0 (none) or more.");
            return;
        };
        self.opening.with(|active| {
            if let Some(enet) = active.driver.endpoint().enet() {
                enet.limit_bandwidth(incoming, outgoing);
            }
        });
    }

    /// The same as [method TandemPeer.flush].
    #[func]
    fn flush(&self) {
        if let Some(mut peer) = self.opening.peer() {
            peer.bind_mut().flush_now();
        }
    }

    /// The same as [method TandemPeer.get_local_port].
    #[func]
    fn get_local_port(&self) -> i32 {
        self.opening.peer().map_or(0, |peer| peer.bind().local_port.into())
    }

    /// Every connection: a server's clients, or a client's server.
    #[func]
    fn get_peers(&self) -> Array<Gd<TandemPacketPeer>> {
        let Some(peer) = self.opening.peer() else { return Array::new() };
        let peer = peer.bind();
        let ids = peer.active.iter().flat_map(|active| active.peers.keys());
        ids.filter_map(|&id| TandemPacketPeer::of(&peer, id)).collect()
    }

    /// One of the [enum ENetConnection.HostStatistic]s, counted since the last call for it. Logs an
    /// error for any other number.
    #[func]
    fn pop_statistic(&self, statistic: i32) -> f64 {
        if !(0..4).contains(&statistic) {
            godot_error!(
                "host.pop_statistic({statistic}): give one of ENetConnection's HOST_ constants."
            );
            return 0.0;
        }
        let count = self.opening.with(|active| {
            let (total, popped) = (active.driver.endpoint().traffic(), &mut active.popped);
            let (total, popped) = match statistic {
                0 => (total.sent, &mut popped.sent),
                1 => (total.sent_datagrams, &mut popped.sent_datagrams),
                2 => (total.received, &mut popped.received),
                _ => (total.received_datagrams, &mut popped.received_datagrams),
            };
            total.saturating_sub(std::mem::replace(popped, total))
        });
        count.unwrap_or(0) as f64
    }

    /// Sets the peer's [member MultiplayerPeer.refuse_new_connections].
    #[func]
    fn refuse_new_connections(&self, refuse: bool) {
        if let Some(mut peer) = self.opening.peer() {
            peer.set_refuse_new_connections(refuse);
        }
    }
}
