//! The way to a peer.

use std::net::{IpAddr, SocketAddr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// An IPv4 address is never in its IPv6-mapped form.
    pub remote: SocketAddr,
    /// Which of the relay's addresses the peer sent to. Its router takes answers from no other.
    pub local: Option<IpAddr>,
}

impl From<SocketAddr> for Path {
    fn from(mut remote: SocketAddr) -> Self {
        remote.set_ip(remote.ip().to_canonical());
        Self { remote, local: None }
    }
}
