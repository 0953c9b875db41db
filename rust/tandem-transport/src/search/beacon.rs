//! A room's answer to searches.

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use tandem_core::Bucket;

use super::SearchOptions;
use super::message::{Advert, GameDigest, QUERY_BYTES, Query, Reply, game_digest};

const REPLIES_PER_SECOND: f64 = 200.0;
const READS_PER_POLL: usize = 64;

pub struct Beacon {
    socket: UdpSocket,
    game: GameDigest,
    room: u64,
    replies: Bucket,
}

impl Beacon {
    /// Fails if every port of the range is taken.
    pub fn bind(options: &SearchOptions) -> io::Result<Self> {
        let addresses: Vec<_> =
            options.ports().map(|port| (options.local_ip(), port).into()).collect();
        let socket = UdpSocket::bind(&addresses[..])?;
        socket.set_nonblocking(true)?;
        let replies = Bucket::new(REPLIES_PER_SECOND, REPLIES_PER_SECOND);
        Ok(Self { socket, game: game_digest(&options.game_id), room: fastrand::u64(..), replies })
    }

    /// Answers the queries that have come. `advert` is called only if there are any.
    pub fn poll(&mut self, now: Duration, advert: impl Fn() -> Advert) {
        let mut buffer = [0; QUERY_BYTES];
        for _ in 0..READS_PER_POLL {
            let Ok((length, from)) = self.socket.recv_from(&mut buffer) else { return };
            if let Some(Query { game, token }) = Query::decode(&buffer[..length])
                && game == self.game
                && self.replies.take(now)
            {
                let _ = self
                    .socket
                    .send_to(&Reply { token, room: self.room, advert: advert() }.encode(), from);
            }
        }
    }
}
