//! The messages, and the bounds of what they carry.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::MAX_PAYLOAD_BYTES;

/// A digest of the `game_id`. Each game has its own rooms.
pub type Game = [u8; 16];

/// Shows that a sender receives at its address. Zeros until the relay has given one.
pub type Cookie = [u8; 16];

/// A random secret that a peer keeps for as long as it hosts or plays in a room. By it the relay
/// knows the peer again at another address. It has nothing to do with the code's secret part.
pub type Key = [u8; 16];

/// The part of a join code that finds the room. The host draws it at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RoomId(pub u32);

/// A digest of a peer's [`Key`], which names it to others. It outlasts a restart of the relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member(pub u64);

/// Who sent a signal to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guest {
    pub member: Member,
    /// Where its requests come from. The relay has checked this, so bans and limits can use it.
    pub seen: SocketAddr,
}

/// Long-term credentials for the room's TURN server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// One server's address in each family that it has; none if the relay itself is the server.
    pub server: Vec<SocketAddr>,
    pub username: String,
    pub password: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub room: RoomId,
    pub advert: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Random. The reply repeats it, which a forger who cannot see the request cannot do.
    pub token: u64,
    pub cookie: Cookie,
    pub game: Game,
    pub ask: Ask,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ask {
    /// Opens a room, or keeps it and moves it to this address. With an `advert`, which the relay
    /// does not read, the room is listed.
    Register {
        room: RoomId,
        key: Key,
        advert: Option<Vec<u8>>,
    },
    /// Answered by [`Answer::Closed`], whether or not there was such a room.
    Close {
        room: RoomId,
        key: Key,
    },
    Find {
        room: RoomId,
        key: Key,
    },
    /// Has the relay pass bytes to the room's host, unread. It needs no `Find` before it, and is
    /// answered only if it is refused.
    ToHost {
        room: RoomId,
        key: Key,
        signal: Vec<u8>,
    },
    /// The same from the host, to a guest that the relay has lately heard from.
    ToGuest {
        room: RoomId,
        key: Key,
        guest: Member,
        signal: Vec<u8>,
    },
    /// The listed rooms whose ids follow `after`, as many as fit in a datagram.
    List {
        after: Option<RoomId>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub token: u64,
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The request was not carried out. Send it again at once, with this cookie.
    Cookie {
        cookie: Cookie,
        seen: SocketAddr,
    },
    Refused(Refusal),
    Registered {
        seen: SocketAddr,
        ticket: Ticket,
    },
    Closed,
    Found {
        seen: SocketAddr,
        ticket: Ticket,
    },
    /// Has the token of the host's latest `Register`.
    FromGuest {
        guest: Guest,
        signal: Vec<u8>,
    },
    /// Has the token of the guest's latest `Find` or `ToHost`.
    FromHost {
        signal: Vec<u8>,
    },
    Rooms {
        rooms: Vec<Listing>,
        more: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    NoSuchRoom,
    /// Another host has this id; draw a new one.
    Taken,
    /// This address has as many rooms as it may.
    TooManyRooms,
    /// This address has lately opened, entered or missed too many rooms.
    TooManyGuesses,
    /// The relay has as many rooms or addresses as it may.
    Full,
}

impl Ask {
    pub(crate) fn is_within_bounds(&self) -> bool {
        match self {
            Self::Register { advert: Some(payload), .. }
            | Self::ToHost { signal: payload, .. }
            | Self::ToGuest { signal: payload, .. } => payload.len() <= MAX_PAYLOAD_BYTES,
            _ => true,
        }
    }

    /// Its datagram is padded to this, which nothing that it makes the relay send exceeds.
    pub fn padded_bytes(&self) -> usize {
        match self {
            Self::List { .. } => 1200,
            _ => 512,
        }
    }
}
