//! The handshake's messages: a prefix, the message in postcard, and a checksum.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The first byte has ENet's flag for a compressed datagram, so a stock server ignores it.
const PREFIX: [u8; 8] = *b"\x7fTandem\x00";
const CHECKSUM_BYTES: usize = 4;
const MAX_BYTES: usize = 128;

pub(super) type Cookie = [u8; 16];

/// `Knock` and `Refused` must keep their places and layouts in every version.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message<'a> {
    Knock { version: u16, padding: [u8; 24] },
    Refused(Refusal),
    Cookie { cookie: Cookie, has_password: bool },
    Guess { cookie: Cookie, spake: &'a [u8] },
    Counter { spake: &'a [u8] },
    Proof { cookie: Cookie, noise: &'a [u8] },
    Welcome { noise: &'a [u8] },
    GuessWithCode { cookie: Cookie, spake: &'a [u8] },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Refusal {
    Version,
    NotARoom,
    WrongPassword,
    TooManyGuesses,
}

pub(crate) fn is_handshake(datagram: &[u8]) -> bool {
    datagram.starts_with(&PREFIX)
}

/// Keeps a damaged message from counting as a wrong password. It is no proof of the sender.
fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}

impl<'a> Message<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_extend(self, PREFIX.to_vec()).unwrap_or_default();
        bytes.extend(checksum(&bytes));
        bytes
    }

    pub fn decode(datagram: &'a [u8]) -> Option<Self> {
        let (bytes, sum) = datagram.split_last_chunk()?;
        if datagram.len() > MAX_BYTES || checksum(bytes) != *sum {
            return None;
        }
        postcard::from_bytes(bytes.strip_prefix(&PREFIX)?).ok()
    }
}
