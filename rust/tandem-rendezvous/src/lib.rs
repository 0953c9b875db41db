//! What a game and `tandem-relay` say to each other, beside standard STUN and TURN.
//!
//! A game asks and the relay answers. Either datagram may be lost, so the game asks again, and
//! every request can be repeated without harm. No answer is larger than its request, so requests
//! are padded. `docs/protocol.md` has the bytes.

#![forbid(unsafe_code)]

mod conduit;
mod framing;
mod message;
mod pace;
mod stun;
mod url;

use std::time::Duration;

pub use conduit::{Conduit, SUBPROTOCOL};
pub use framing::{Kind, Unreadable, VERSION};
pub use message::{
    Answer, Ask, Cookie, Game, Guest, Key, Listing, Member, Refusal, Reply, Request, RoomId, Ticket,
};
pub use pace::{ABSENCE, Pace, shed_stale};
pub use stun::{STUN_REQUEST_BYTES, pad_stun};
pub use url::{DEFAULT_PORT, SCHEME, url_authority, web_port};

/// How often a host registers. That keeps its router's mapping, and finds a restarted relay.
pub const REGISTER_INTERVAL: Duration = Duration::from_secs(5);
/// The relay forgets a room that has not registered for this long.
pub const ROOM_LIFETIME: Duration = Duration::from_secs(30);

/// Of an advert or a signal. The relay ignores a request with more.
pub const MAX_PAYLOAD_BYTES: usize = 384;
