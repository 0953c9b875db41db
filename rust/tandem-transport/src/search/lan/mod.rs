//! The sockets of a search, and of the rooms that answer it.

mod beacon;
mod searcher;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use socket2::Type;

pub use beacon::Beacon;
pub use searcher::Search;

use super::SearchOptions;
use crate::sockets::bind_socket;

/// How many rooms of one machine can be found.
const PORT_COUNT: u16 = 8;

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
