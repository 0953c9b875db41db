//! The channels of one allocation, each to a peer's allocation.

use std::net::SocketAddr;
use std::time::Duration;

use ahash::AHashMap;

use super::signer::Transaction;

const FIRST_NUMBER: u16 = 0x4000;
/// As many as the standard has numbers for. None is used twice: a server keeps a channel for ten
/// minutes, and by the time that these are spent a new allocation is simpler.
const NUMBERS: usize = 0x1000;

pub(super) struct Channel {
    pub number: u16,
    pub peer: SocketAddr,
    pub is_bound: bool,
    pub bind: Transaction,
    pub wanted_until: Duration,
}

#[derive(Default)]
pub(super) struct Channels {
    /// In the order of their numbers.
    all: Vec<Channel>,
    by_peer: AHashMap<SocketAddr, usize>,
}

impl Channels {
    /// Returns false if there is no number left.
    pub fn want(&mut self, now: Duration, peer: SocketAddr, until: Duration) -> bool {
        if let Some(&index) = self.by_peer.get(&peer) {
            self.all[index].wanted_until = until;
        } else if self.all.len() < NUMBERS {
            let (number, bind) = (FIRST_NUMBER + self.all.len() as u16, Transaction::at(now));
            self.by_peer.insert(peer, self.all.len());
            self.all.push(Channel { number, peer, is_bound: false, bind, wanted_until: until });
        } else {
            return false;
        }
        true
    }

    pub fn wanted(&mut self, now: Duration) -> impl Iterator<Item = &mut Channel> {
        self.all.iter_mut().filter(move |channel| now < channel.wanted_until)
    }

    /// Whether some are of peers that have gone.
    pub fn has_idle(&self, now: Duration) -> bool {
        self.all.iter().any(|channel| now >= channel.wanted_until)
    }

    pub fn number_of(&self, peer: SocketAddr) -> Option<u16> {
        let channel = &self.all[*self.by_peer.get(&peer)?];
        channel.is_bound.then_some(channel.number)
    }

    pub fn peer_of(&self, number: u16) -> Option<SocketAddr> {
        Some(self.all.get(usize::from(number.checked_sub(FIRST_NUMBER)?))?.peer)
    }
}
