//! A room's answer to searches.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use if_addrs::IfAddr;
use tandem_core::Bucket;

use super::{SearchOptions, bind};
use crate::Remote;
use crate::search::message::{Advert, GameDigest, QUERY_BYTES, Query, Reply, game_digest};
use crate::sockets::Inbox;

const REPLIES_PER_SECOND: f64 = 200.0;
const READS_PER_POLL: usize = 64;
/// A game polls several times a frame, and each look is a system call.
const LOOK_INTERVAL: Duration = Duration::from_millis(8);
/// How long the list of this machine's networks is good for.
const NETWORKS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Beacon {
    sockets: Vec<UdpSocket>,
    game: GameDigest,
    room: u64,
    replies: Bucket,
    next_look: Duration,
    neighbours: Neighbours,
}

/// Those whose search can have come by broadcast. The rest of the internet is told nothing.
#[derive(Default)]
struct Neighbours {
    networks: Vec<IfAddr>,
    next_listing: Duration,
}

impl Neighbours {
    fn include(&mut self, now: Duration, from: SocketAddr) -> bool {
        if Remote::from_socket(from).is_local() {
            return true;
        }
        // A campus or a VPN has public addresses on its local network.
        if now >= self.next_listing {
            self.next_listing = now + NETWORKS_INTERVAL;
            let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
            self.networks = interfaces.into_iter().map(|interface| interface.addr).collect();
        }
        self.networks.iter().any(|network| match (network, from.ip().to_canonical()) {
            (IfAddr::V4(own), IpAddr::V4(ip)) => own.ip & own.netmask == ip & own.netmask,
            (IfAddr::V6(own), IpAddr::V6(ip)) => own.ip & own.netmask == ip & own.netmask,
            _ => false,
        })
    }
}

impl Beacon {
    /// For a room that listens on `room_ip`, or on every address. Fails if every IPv4 port of the
    /// range is taken; a system may well lack IPv6.
    pub fn bind(options: &SearchOptions, room_ip: Option<IpAddr>) -> io::Result<Self> {
        let loopback_only = options.loopback_only || room_ip.is_some_and(|ip| ip.is_loopback());
        let (v4, v6) = SearchOptions { loopback_only, ..options.clone() }.local_ips();
        let first_free = |ip| {
            let none = Err(io::ErrorKind::AddrInUse.into());
            options.ports().fold(none, |bound, port| bound.or_else(|_| bind(ip, port)))
        };
        let v6 = if room_ip.is_none_or(|ip| ip.is_ipv6()) { v6 } else { None };
        Ok(Self {
            sockets: [first_free(v4)?]
                .into_iter()
                .chain(v6.and_then(|ip| first_free(ip).ok()))
                .collect(),
            game: game_digest(&options.game_id),
            room: fastrand::u64(..),
            replies: Bucket::new(REPLIES_PER_SECOND, REPLIES_PER_SECOND),
            next_look: Duration::ZERO,
            neighbours: Neighbours::default(),
        })
    }

    /// A random number by which a search knows the room again.
    pub fn id(&self) -> u64 {
        self.room
    }

    /// Answers the queries that have come. `advert` is called only if there are any.
    pub fn poll(&mut self, now: Duration, advert: impl Fn() -> Advert) {
        if now < self.next_look {
            return;
        }
        self.next_look = now + LOOK_INTERVAL;
        let mut buffer = [0; QUERY_BYTES];
        for socket in &self.sockets {
            socket.drain(READS_PER_POLL, &mut buffer, |from, datagram| {
                if let Some(Query { game, token }) = Query::decode(datagram)
                    && game == self.game
                    && self.neighbours.include(now, from)
                    && self.replies.take(now)
                {
                    let reply = Reply { token, room: self.room, advert: advert() };
                    let _ = socket.send_to(&reply.encode(), from);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_local_networks_are_answered() {
        let (ip, netmask) = ([192, 0, 2, 9].into(), [255, 255, 255, 0].into());
        let own = if_addrs::Ifv4Addr { ip, netmask, prefixlen: 24, broadcast: None };
        let mut neighbours =
            Neighbours { networks: vec![IfAddr::V4(own)], next_listing: Duration::MAX };
        let mut answers = |from: &str| neighbours.include(Duration::ZERO, from.parse().unwrap());
        assert!(answers("10.1.2.3:1") && answers("[fe80::1]:1") && answers("192.0.2.200:1"));
        assert!(!answers("198.51.100.1:1") && !answers("[2001:db8::1]:1"));
    }
}
