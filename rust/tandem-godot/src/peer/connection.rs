//! `TandemPacketPeer`: what games call on the result of the stock peer's `get_peer()`.

use godot::prelude::*;
use tandem_core::PeerId;
use tandem_transport::{Connection, Enet, Remote};

use super::TandemPeer;
use super::host::Opening;

/// ENet's `PACKET_LOSS_SCALE` and `PACKET_THROTTLE_SCALE`.
const LOSS_SCALE: f64 = 65_536.0;
const THROTTLE_SCALE: f64 = 32.0;

/// One connection of a [TandemPeer], with the methods of [ENetPacketPeer] that games commonly use.
/// They take that class's constants. Once the connection has ended, they do nothing.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemPacketPeer {
    opening: Opening,
    id: PeerId,
    /// Kept so that a `peer_disconnected` handler can still read it.
    remote: Option<Remote>,
}

impl TandemPacketPeer {
    pub(super) fn of(peer: &TandemPeer, id: PeerId) -> Option<Gd<Self>> {
        let active = peer.active.as_ref()?;
        // As with the stock peer, a client can set up its connection before the server has answered.
        let is_its_server = active.id != PeerId::SERVER && id == PeerId::SERVER;
        if !is_its_server && !active.peers.contains_key(&id) {
            return None;
        }
        let remote = active.peers.get(&id).copied().flatten();
        Some(Gd::from_object(Self { opening: peer.opening(), id, remote }))
    }

    fn remote(&self) -> Option<Remote> {
        self.opening
            .with(|active| active.driver.endpoint().remote(self.id))
            .flatten()
            .or(self.remote)
    }

    fn enet<T>(&self, action: impl FnOnce(&mut Enet, Connection) -> T) -> Option<T> {
        self.opening.with(|active| {
            let mut endpoint = active.driver.sender();
            endpoint.enet_of(self.id).map(|(enet, connection)| action(enet, connection))
        })?
    }

    fn disconnect(&self) {
        if self.is_active()
            && let Some(mut peer) = self.opening.peer()
        {
            match self.get_state() {
                Self::CONNECTING => peer.close(),
                _ => peer.disconnect_peer(self.id.0),
            }
        }
    }

    const DISCONNECTED: i32 = 0;
    const CONNECTING: i32 = 1;
    const CONNECTED: i32 = 5;
}

#[godot_api]
impl TandemPacketPeer {
    /// The other side's IP address. Empty over Steam, on a client that joined by a code, and on any
    /// until it has connected.
    #[func]
    fn get_remote_address(&self) -> GString {
        match self.remote().and_then(Remote::socket) {
            Some(address) => (&address.ip().to_string()).into(),
            None => GString::new(),
        }
    }

    /// The other side's port, or 0 when there is no address.
    #[func]
    fn get_remote_port(&self) -> i32 {
        match self.remote().and_then(Remote::socket) {
            Some(address) => address.port().into(),
            None => 0,
        }
    }

    /// One of the [enum ENetPacketPeer.PeerStatistic]s, in ENet's units. Those of the throttle,
    /// which is off, are constant. Logs an error for any other number.
    #[func]
    fn get_statistic(&self, statistic: i32) -> f64 {
        let quality = self.opening.with(|active| active.driver.endpoint().quality(self.id));
        let quality = quality.flatten().unwrap_or_default();
        let enet = self.enet(Enet::statistics).unwrap_or_default();
        match statistic {
            0 => f64::from(quality.loss) * LOSS_SCALE,
            1 => enet.loss_variance.into(),
            // ENet's figure is never below a millisecond.
            3 | 5 => quality.round_trip.as_millis().max(1) as f64,
            4 | 6 => enet.round_trip_variance.as_millis() as f64,
            7 | 8 | 11 => THROTTLE_SCALE,
            2 | 9 | 10 | 12 => 0.0,
            13 => 5000.0,
            _ => {
                godot_error!(
                    "get_statistic({statistic}): give one of ENetPacketPeer's PEER_ constants."
                );
                0.0
            }
        }
    }

    /// As [method ENetPacketPeer.set_timeout], in milliseconds, with 0 for a default. In a room only
    /// `timeout_max` counts, as this connection's `tandem/timeout_seconds`. No effect over WebSocket.
    /// Logs an error for a negative number, or if `timeout_min` is above `timeout_max`.
    #[func]
    fn set_timeout(&self, timeout: i32, timeout_min: i32, timeout_max: i32) {
        if timeout.min(timeout_min) < 0 || timeout_min > timeout_max {
            godot_error!(
                "set_timeout({timeout}, {timeout_min}, {timeout_max}): none may be negative, nor \
                 timeout_min above timeout_max."
            );
            return;
        }
        let timeouts = [timeout, timeout_min, timeout_max].map(|number| number as u32);
        self.opening.with(|active| {
            if active.id != PeerId::SERVER {
                active.timeouts = Some(timeouts);
            }
        });
        self.enet(|enet, connection| enet.set_timeout(connection, timeouts));
    }

    /// Sends one of ENet's pings now.
    #[func]
    fn ping(&self) {
        self.enet(Enet::ping);
    }

    /// The milliseconds between ENet's own pings, or 0 for its default of 500.
    #[func]
    fn ping_interval(&self, ping_interval: i32) {
        self.enet(|enet, connection| {
            enet.set_ping_interval(connection, ping_interval.max(0) as u32)
        });
    }

    /// Has no effect. Games call it to turn ENet's throttle off, which here it always is.
    #[func]
    fn throttle_configure(&self, _interval: i32, _acceleration: i32, _deceleration: i32) {}

    /// The number of ENet's channels, of which Godot keeps two.
    #[func]
    fn get_channels(&self) -> i32 {
        let last = self.opening.with(|active| active.driver.endpoint().last_channel(self.id));
        last.flatten().map_or(0, |last| i32::from(last) + 2)
    }

    /// [constant ENetPacketPeer.STATE_CONNECTED], `STATE_CONNECTING` or `STATE_DISCONNECTED`.
    #[func]
    fn get_state(&self) -> i32 {
        let state = self.opening.with(|active| {
            if active.id != PeerId::SERVER && active.peers.is_empty() {
                Self::CONNECTING
            } else if active.peers.contains_key(&self.id) && !active.dropped.contains(&self.id) {
                Self::CONNECTED
            } else {
                Self::DISCONNECTED
            }
        });
        state.unwrap_or(Self::DISCONNECTED)
    }

    /// Whether it is connecting or connected.
    #[func]
    fn is_active(&self) -> bool {
        self.get_state() != Self::DISCONNECTED
    }

    /// Calls [method MultiplayerPeer.disconnect_peer], so what was sent still arrives. `data` is not sent.
    #[func]
    fn peer_disconnect(&self, #[opt(default = 0)] _data: i32) {
        self.disconnect();
    }

    /// The same as [method peer_disconnect].
    #[func]
    fn peer_disconnect_later(&self, #[opt(default = 0)] _data: i32) {
        self.disconnect();
    }

    /// The same as [method peer_disconnect].
    #[func]
    fn peer_disconnect_now(&self, #[opt(default = 0)] _data: i32) {
        self.disconnect();
    }
}
