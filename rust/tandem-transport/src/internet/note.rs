//! What the two ends of a connection tell each other about the ways between them.
//!
//! A note is sealed with the connection's keys, so the relay can neither read nor forge one. It
//! starts with a tag that names the connection, since it may come from an address not seen before.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::secure::Cipher;

/// The handshake's prefix, but for its last byte.
const PREFIX: [u8; 8] = *b"\x7fTandem\x01";
/// The most addresses in an offer.
pub(super) const MAX_OFFERED: usize = 8;

pub(super) type Tag = [u8; 8];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Offer {
    pub addresses: Vec<SocketAddr>,
    /// The sender's allocation on the TURN server.
    pub relayed: Option<SocketAddr>,
    /// The receiver should get one too.
    pub wants_turn: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Note {
    /// Travels as a signal.
    Offer(Offer),
    /// Travels the way that it tests. The receiver echoes `ask`.
    Probe { ask: Option<u64>, echo: Option<u64> },
}

/// The tag and the sealed part of a datagram, if it is a note.
pub(super) fn split(datagram: &[u8]) -> Option<(Tag, &[u8])> {
    let (tag, sealed) = datagram.strip_prefix(&PREFIX)?.split_first_chunk()?;
    Some((*tag, sealed))
}

impl Note {
    pub fn seal(&self, cipher: &mut Cipher) -> Option<Vec<u8>> {
        let (plain, tag) = (postcard::to_stdvec(self).ok()?, cipher.binding.tag());
        Some([&PREFIX, &tag, cipher.seal_aside(&plain, &mut Vec::new())?].concat())
    }

    pub fn open(sealed: &[u8], cipher: &mut Cipher) -> Option<Self> {
        postcard::from_bytes(cipher.open_aside(sealed, &mut Vec::new())?).ok()
    }
}
