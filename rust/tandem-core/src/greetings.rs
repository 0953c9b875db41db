//! Which peers are known to have Tandem, and whose messages count.
//!
//! Each is sent one hello, and nothing more until its own hello has come. So a game can play with
//! builds that lack the addon.

use std::collections::BTreeMap;
use std::mem::replace;

use crate::PeerId;
use crate::wire::{self, PROTOCOL_VERSION, Topic};

/// The payload of a hello.
pub const HELLO: [u8; 2] = PROTOCOL_VERSION.to_le_bytes();

/// A message that this peer acts on.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard<'a> {
    Hello { is_first: bool },
    Message(Topic, &'a [u8]),
}

/// Why a message is ignored.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ignored {
    #[error("a client hears only the server")]
    FromOtherClient,
    #[error("its sender has not said hello")]
    BeforeHello,
    #[error("its sender speaks protocol {0}")]
    OtherVersion(u16),
    #[error("it is malformed")]
    Malformed,
}

#[derive(Default)]
struct Greeting {
    sent: bool,
    heard: bool,
}

#[derive(Default)]
pub struct Greetings {
    is_server: bool,
    peers: BTreeMap<PeerId, Greeting>,
}

impl Greetings {
    pub fn new(is_server: bool) -> Self {
        Self { is_server, peers: BTreeMap::new() }
    }

    /// Clients never talk to each other: the relay forwards their bytes unread.
    fn may_talk_to(&self, peer: PeerId) -> bool {
        self.is_server || peer == PeerId::SERVER
    }

    pub fn add(&mut self, peer: PeerId) {
        self.peers.insert(peer, Greeting::default());
    }

    /// Returns whether the peer was known.
    pub fn remove(&mut self, peer: PeerId) -> bool {
        self.peers.remove(&peer).is_some()
    }

    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.peers.keys().copied()
    }

    pub fn knows(&self, peer: PeerId) -> bool {
        self.peers.contains_key(&peer)
    }

    pub fn has_sent(&self, peer: PeerId) -> bool {
        self.peers.get(&peer).is_some_and(|greeting| greeting.sent)
    }

    pub fn has_heard(&self, peer: PeerId) -> bool {
        self.peers.get(&peer).is_some_and(|greeting| greeting.heard)
    }

    /// Returns whether [`HELLO`] is to be sent now: the peer is known, and has not had it.
    pub fn send(&mut self, peer: PeerId) -> bool {
        self.may_talk_to(peer)
            && self.peers.get_mut(&peer).is_some_and(|greeting| !replace(&mut greeting.sent, true))
    }

    /// `message` is what follows the mark in a raw packet.
    pub fn hear<'a>(&mut self, peer: PeerId, message: &'a [u8]) -> Result<Heard<'a>, Ignored> {
        if !self.may_talk_to(peer) {
            return Err(Ignored::FromOtherClient);
        }
        let (topic, payload) = wire::open(message).ok_or(Ignored::Malformed)?;
        let greeting = self.peers.get_mut(&peer).ok_or(Ignored::BeforeHello)?;
        if topic == Topic::Hello {
            return match u16::from_le_bytes(*payload.first_chunk().ok_or(Ignored::Malformed)?) {
                PROTOCOL_VERSION => {
                    Ok(Heard::Hello { is_first: !replace(&mut greeting.heard, true) })
                }
                version => Err(Ignored::OtherVersion(version)),
            };
        }
        if greeting.heard { Ok(Heard::Message(topic, payload)) } else { Err(Ignored::BeforeHello) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &[u8] = &[Topic::Control as u8, 7];
    const GREETING: &[u8] = &[Topic::Hello as u8, HELLO[0], HELLO[1]];

    #[test]
    fn a_client_hears_only_the_server_and_only_after_its_hello() {
        let (mut client, other) = (Greetings::new(false), PeerId(5));
        client.add(PeerId::SERVER);
        client.add(other);
        assert!(!client.send(other));
        assert_eq!(client.hear(other, GREETING), Err(Ignored::FromOtherClient));
        assert_eq!(client.hear(PeerId::SERVER, CALL), Err(Ignored::BeforeHello));
        assert_eq!(client.hear(PeerId::SERVER, GREETING), Ok(Heard::Hello { is_first: true }));
        assert_eq!(client.hear(PeerId::SERVER, GREETING), Ok(Heard::Hello { is_first: false }));
        assert_eq!(client.hear(PeerId::SERVER, CALL), Ok(Heard::Message(Topic::Control, &[7])));
    }

    #[test]
    fn a_peer_of_another_version_is_never_heard() {
        let (mut server, client) = (Greetings::new(true), PeerId(5));
        server.add(client);
        assert_eq!(server.hear(client, &[0, 1, 0]), Err(Ignored::OtherVersion(1)));
        assert_eq!(server.hear(client, &[0, 1]), Err(Ignored::Malformed));
        assert_eq!(server.hear(client, CALL), Err(Ignored::BeforeHello));
    }
}
