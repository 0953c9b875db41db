//! A guest's dealings with the relay. It has none while its way to the host works.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use tandem_core::session::Detail;
use tandem_rendezvous::{Answer, Ask, Key, RoomId};

use super::random;
use super::relay::{RelayClient, explain};
use crate::Remote;

/// What a guest calls its host, whose address the relay does not tell.
pub(crate) const HOST: Remote = Remote::Introduced {
    address: SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0),
    member: 0,
};

pub(super) struct Visit {
    room: RoomId,
    key: Key,
    /// The relay's last word on the room.
    pub found: Option<Result<(), Detail>>,
}

impl Visit {
    pub fn new(room: RoomId, relay: &mut RelayClient) -> io::Result<Self> {
        let key = random()?;
        relay.ask(Ask::Find { room, key }, Duration::ZERO);
        Ok(Self { room, key, found: None })
    }

    pub fn handle(&mut self, answer: &Answer, relay: &mut RelayClient) {
        self.found = match *answer {
            Answer::Found { .. } => Some(Ok(())),
            Answer::Refused(refusal) => Some(Err(explain(refusal))),
            _ => return,
        };
        relay.rest_until(Duration::MAX);
    }

    pub fn signal(&self, signal: Vec<u8>) -> Ask {
        Ask::ToHost { room: self.room, key: self.key, signal }
    }
}
