//! The way to a peer.

use std::net::{IpAddr, SocketAddr};

/// Names a browser's WebSocket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(pub u64);

/// Tells senders apart. A TCP port can have the number of someone else's UDP port.
pub(crate) type Origin = (SocketAddr, Option<StreamId>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// An IPv4 address is never in its IPv6-mapped form.
    pub remote: SocketAddr,
    /// Which of the relay's addresses the peer sent to. Its router takes answers from no other.
    pub local: Option<IpAddr>,
    /// Set for a browser. A datagram that the relay gives out with one is that browser's for coturn,
    /// and has to leave from a UDP socket that no other uses.
    pub stream: Option<StreamId>,
}

impl Path {
    pub(crate) fn origin(self) -> Origin {
        (self.remote, self.stream)
    }
}

impl From<SocketAddr> for Path {
    fn from(mut remote: SocketAddr) -> Self {
        remote.set_ip(remote.ip().to_canonical());
        Self { remote, local: None, stream: None }
    }
}
