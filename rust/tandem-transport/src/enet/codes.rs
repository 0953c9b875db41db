//! Rooms that are hosted and joined by a code.

use std::io;

use tandem_core::PeerId;
use tandem_core::session::Detail;

use super::guard::Guard;
use super::setup::set_mtu;
use super::{Enet, RoomOptions};
use crate::internet::{CHANNEL_HEADER_BYTES, HOST, Router};
use crate::silence::Attendance;
use crate::{Advert, Datagrams, JoinCode, ListedRoom, Lookup, RelayOptions, Remote};

/// What a relay carries by default. With any limit neither side takes a detour, whose QUIC a web
/// build lacks, and which would only fight with the TCP below.
const TUNNEL_BYTES_PER_SECOND: u32 = 2 << 20;

impl Enet {
    /// A room's server that also gets a code from the relay.
    pub fn room_server_with_code(
        datagrams: impl Datagrams + 'static,
        max_clients: usize,
        options: &RoomOptions,
        relay: RelayOptions,
    ) -> io::Result<Self> {
        let (mut enet, code) =
            (Self::room_server(datagrams, max_clients, options)?, JoinCode::draw()?);
        if let Some(gate) = enet.host.socket_mut().guard.gate() {
            gate.set_secret(&code.secret);
        }
        enet.routed(Router::host(relay, code, options.connect_timeout)?)
    }

    pub fn room_client_with_code(
        datagrams: impl Datagrams + 'static,
        code: &JoinCode,
        peer: PeerId,
        options: &RoomOptions,
        relay: RelayOptions,
    ) -> io::Result<Self> {
        let (answer, lookup) = Lookup::awaiting(relay.url.to_string());
        let _ = answer.send(vec![HOST]);
        let mut enet = Self::room_client(datagrams, lookup, peer, options)?;
        if let Guard::Calling { caller, .. } = &mut enet.host.socket_mut().guard {
            caller.set_secret(&code.secret);
        }
        if relay.url.is_tunnelled() {
            enet.attendance = Some(Attendance::default());
            enet.limit_bandwidth(TUNNEL_BYTES_PER_SECOND, TUNNEL_BYTES_PER_SECOND);
        }
        enet.routed(Router::guest(relay, code)?)
    }

    fn routed(mut self, router: Router) -> io::Result<Self> {
        self.host.socket_mut().router = Some(Box::new(router));
        let mtu = self.host.mtu() - CHANNEL_HEADER_BYTES as u16;
        set_mtu(&mut self.host, mtu)?;
        Ok(self)
    }

    /// A host's code, or why it has none. `None` without a relay, and before its first answer.
    pub fn join_code(&self) -> Option<Result<&JoinCode, &Detail>> {
        self.host.socket().router.as_ref()?.code()
    }

    /// Puts the room on the relay's list, with the id that its [`Beacon`](crate::Beacon) has, or
    /// takes it off. Who has seen it there can still join after that, as a player who rejoins must.
    pub fn list(&mut self, listing: Option<(u64, Advert)>) {
        let wire = self.host.socket_mut();
        if let (Some(router), Some(gate)) = (&mut wire.router, wire.guard.gate()) {
            gate.was_listed |= listing.is_some();
            router.list(listing.map(|(id, advert)| ListedRoom::encode(id, advert)));
        }
    }

    /// Whether the datagrams for `remote` go through the relay.
    pub fn is_relayed(&self, remote: Remote) -> bool {
        self.host.socket().router.as_ref().and_then(|it| it.is_relayed(remote)) == Some(true)
    }
}
