//! A room's answer to searches.

use std::io;
use std::net::{IpAddr, UdpSocket};
use std::time::Duration;

use tandem_core::Bucket;

use super::message::{Advert, GameDigest, QUERY_BYTES, Query, Reply, game_digest};
use super::{SearchOptions, bind};

const REPLIES_PER_SECOND: f64 = 200.0;
const READS_PER_POLL: usize = 64;
/// A game polls several times a frame, and each look is a system call.
const LOOK_INTERVAL: Duration = Duration::from_millis(8);

pub struct Beacon {
    sockets: Vec<UdpSocket>,
    game: GameDigest,
    room: u64,
    replies: Bucket,
    next_look: Duration,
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
        let v6 = v6.filter(|_| room_ip.is_none_or(|ip| ip.is_ipv6()));
        Ok(Self {
            sockets: [first_free(v4)?]
                .into_iter()
                .chain(v6.and_then(|ip| first_free(ip).ok()))
                .collect(),
            game: game_digest(&options.game_id),
            room: fastrand::u64(..),
            replies: Bucket::new(REPLIES_PER_SECOND, REPLIES_PER_SECOND),
            next_look: Duration::ZERO,
        })
    }

    /// Answers the queries that have come. `advert` is called only if there are any.
    pub fn poll(&mut self, now: Duration, advert: impl Fn() -> Advert) {
        if now < self.next_look {
            return;
        }
        self.next_look = now + LOOK_INTERVAL;
        let mut buffer = [0; QUERY_BYTES];
        for socket in &self.sockets {
            for _ in 0..READS_PER_POLL {
                let Ok((length, from)) = socket.recv_from(&mut buffer) else { break };
                if let Some(Query { game, token }) = Query::decode(&buffer[..length])
                    && game == self.game
                    && self.replies.take(now)
                {
                    let reply = Reply { token, room: self.room, advert: advert() };
                    let _ = socket.send_to(&reply.encode(), from);
                }
            }
        }
    }
}
