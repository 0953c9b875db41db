//! Which peers are known to have Tandem.
//!
//! Each is sent one hello, and nothing more until its own hello has come. So a game can play with
//! builds that lack the addon.

use std::collections::BTreeMap;
use std::mem::replace;

use crate::PeerId;
use crate::wire::PROTOCOL_VERSION;

/// The payload of a hello.
pub const HELLO: [u8; 2] = PROTOCOL_VERSION.to_le_bytes();

/// The protocol version of a peer that cannot be talked to.
#[derive(Debug, PartialEq, Eq)]
pub struct OtherVersion(pub u16);

#[derive(Default)]
struct Greeting {
    sent: bool,
    heard: bool,
}

#[derive(Default)]
pub struct Greetings(BTreeMap<PeerId, Greeting>);

impl Greetings {
    pub fn add(&mut self, peer: PeerId) {
        self.0.insert(peer, Greeting::default());
    }

    /// Returns whether the peer was known.
    pub fn remove(&mut self, peer: PeerId) -> bool {
        self.0.remove(&peer).is_some()
    }

    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.0.keys().copied()
    }

    pub fn knows(&self, peer: PeerId) -> bool {
        self.0.contains_key(&peer)
    }

    pub fn has_sent(&self, peer: PeerId) -> bool {
        self.0.get(&peer).is_some_and(|greeting| greeting.sent)
    }

    pub fn has_heard(&self, peer: PeerId) -> bool {
        self.0.get(&peer).is_some_and(|greeting| greeting.heard)
    }

    /// Returns whether [`HELLO`] is to be sent now: the peer is known, and has not had it.
    pub fn send(&mut self, peer: PeerId) -> bool {
        self.0.get_mut(&peer).is_some_and(|greeting| !replace(&mut greeting.sent, true))
    }

    /// Returns whether this is the first hello from the peer.
    pub fn hear(&mut self, peer: PeerId, payload: &[u8]) -> Result<bool, OtherVersion> {
        match payload.first_chunk().copied().map(u16::from_le_bytes) {
            Some(PROTOCOL_VERSION) => Ok(self
                .0
                .get_mut(&peer)
                .is_some_and(|greeting| !replace(&mut greeting.heard, true))),
            Some(version) => Err(OtherVersion(version)),
            None => Ok(false),
        }
    }
}
