//! The rooms that have answered lately, each under one of its addresses.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use super::message::{Advert, Reply};

/// A room leaves the list after this many rounds without a reply.
const PATIENCE: u64 = 3;
const MAX_ROOMS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundRoom {
    /// That of its beacon.
    pub id: u64,
    /// An IP address; a link-local one of IPv6 has its zone, as in `fe80::1%3`.
    pub address: String,
    pub advert: Advert,
    pub ping: Duration,
}

#[derive(Default)]
pub(super) struct Findings {
    /// Each with the round in which it last replied.
    rooms: BTreeMap<u64, (FoundRoom, u64)>,
    round: u64,
    /// In anything but a ping.
    pub changed: bool,
}

impl FoundRoom {
    fn is_on_ipv6(&self) -> bool {
        self.address.contains(':')
    }
}

impl Findings {
    /// By name.
    pub fn rooms(&self) -> Vec<FoundRoom> {
        let mut rooms: Vec<_> = self.rooms.values().map(|(room, _)| room.clone()).collect();
        rooms.sort_by(|a, b| a.advert.name.cmp(&b.advert.name));
        rooms
    }

    /// A room keeps the address that it was found at while that works, but IPv4 goes before IPv6.
    pub fn note(
        &mut self,
        Reply { room: id, advert, .. }: Reply,
        from: SocketAddr,
        ping: Duration,
    ) {
        let address = match (advert.ip, from) {
            (None, SocketAddr::V6(from)) if from.scope_id() != 0 => {
                format!("{}%{}", from.ip(), from.scope_id())
            }
            (ip, _) => ip.unwrap_or(from.ip()).to_string(),
        };
        let room = FoundRoom { id, address, advert, ping };
        match self.rooms.get(&id) {
            Some((known, _)) if known.address == room.address => {
                self.changed |= known.advert != room.advert;
            }
            Some((known, heard))
                if self.round < heard + PATIENCE && (room.is_on_ipv6() || !known.is_on_ipv6()) =>
            {
                return;
            }
            None if self.rooms.len() >= MAX_ROOMS => return,
            _ => self.changed = true,
        }
        self.rooms.insert(id, (room, self.round));
    }

    pub fn end_round(&mut self) {
        let gone = self.rooms.extract_if(.., |_, (_, heard)| self.round >= *heard + PATIENCE);
        self.changed |= gone.count() > 0;
        self.round += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_room_is_listed_once_and_by_ipv4_while_that_works() {
        let mut findings = Findings::default();
        let mut round = |senders: &[&str]| {
            for from in senders {
                let reply = Reply { token: 0, room: 7, advert: Advert::default() };
                findings.note(reply, from.parse().unwrap(), Duration::ZERO);
            }
            findings.end_round();
            findings.rooms().into_iter().map(|room| room.address).collect::<Vec<_>>()
        };
        assert_eq!(round(&["[fe80::1%3]:1"]), ["fe80::1%3"]);
        assert_eq!(round(&["[fe80::1%3]:1", "10.0.0.1:1", "10.0.1.1:1"]), ["10.0.0.1"]);
        let later = [(); 3].map(|()| round(&["[fe80::1%3]:1"]));
        assert_eq!(later, [["10.0.0.1"], ["10.0.0.1"], ["fe80::1%3"]]);
        assert_eq!([(); 3].map(|()| round(&[]).len()), [1, 1, 0]);
    }
}
