//! Finding rooms on the local network, by IPv4 broadcast and IPv6 link-local multicast.
//!
//! Each room's [`Beacon`] takes the first free port of a short range, and a [`Search`] asks all of
//! them on every interface. Sharing one port would work differently on each system, and not at all
//! on loopback.

mod beacon;
mod findings;
mod message;
mod searcher;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use socket2::Type;

pub use beacon::Beacon;
pub use findings::FoundRoom;
pub(crate) use message::game_digest;
pub use message::{Advert, Query, Reply};
pub use searcher::Search;

use crate::sockets::bind_socket;

/// How many rooms of one machine can be found.
const PORT_COUNT: u16 = 8;

#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// Only rooms of the same game are found.
    pub game_id: String,
    pub first_port: u16,
    /// Nothing is sent to, or taken from, another machine.
    pub loopback_only: bool,
}

impl SearchOptions {
    fn ports(&self) -> impl Iterator<Item = u16> + use<> {
        self.first_port..self.first_port.saturating_add(PORT_COUNT)
    }

    /// Where the socket for IPv4 is bound, and the one for IPv6 if there is to be one. Systems
    /// differ in whether one socket for both would hear a broadcast.
    fn local_ips(&self) -> (IpAddr, Option<IpAddr>) {
        if self.loopback_only {
            (Ipv4Addr::LOCALHOST.into(), None)
        } else {
            (Ipv4Addr::UNSPECIFIED.into(), Some(Ipv6Addr::UNSPECIFIED.into()))
        }
    }
}

/// A non-blocking socket for the family of `ip` alone.
fn bind(ip: IpAddr, port: u16) -> io::Result<UdpSocket> {
    let socket = bind_socket(Type::DGRAM, Some(ip), port, |socket| match ip {
        IpAddr::V4(_) => Ok(()),
        IpAddr::V6(_) => socket.set_only_v6(true),
    });
    socket.map(UdpSocket::from)
}
