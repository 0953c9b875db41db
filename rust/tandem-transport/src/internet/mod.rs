//! Rooms that are joined by a code, through the game's relay. No sockets, and no clock.
//!
//! ```text
//! guest                     relay                     host
//!                                      <- Register    every few seconds
//! the room's handshake  <-> signals <->               keyed by the code's secret
//! sealed offers         <-> signals <->               each side's addresses
//! sealed probes         <----------------------->     to all of them, which opens the routers
//! sealed probes         <-> TURN <->                  if none of those is answered
//! ```
//!
//! So a host tells its addresses only to someone who has the code, and sends only to such a one.
//! All above the [`Router`] knows the other side as one [`Remote::Introduced`](crate::Remote),
//! whichever way its datagrams take, and however often that changes.

mod code;
mod interfaces;
mod listing;
mod note;
mod path;
mod paths;
mod registration;
mod relay;
mod router;
mod tunnel;
mod turn;
mod url;
mod visit;

use std::net::SocketAddr;

pub use code::JoinCode;
pub use interfaces::Interfaces;
pub use listing::{ListedRoom, RelaySearch};
pub(crate) use paths::Keys;
pub(crate) use router::Router;
pub use tunnel::Tunnel;
pub(crate) use turn::CHANNEL_HEADER_BYTES;
pub use url::RelayUrl;
pub(crate) use visit::HOST;

use crate::secure::random;

#[derive(Clone, Debug)]
pub struct RelayOptions {
    pub url: RelayUrl,
    /// A code is good for one game only.
    pub game_id: String,
    pub interfaces: Interfaces,
    /// Names no address to the other side, and sends to none of its.
    pub always_relay: bool,
}

/// Datagrams to send, each with its destination.
type Outbox = Vec<(SocketAddr, Vec<u8>)>;

/// For a number that a stranger should not guess. No router is made on a system that gives none.
fn nonce() -> u64 {
    random().map_or_else(|_| fastrand::u64(..), u64::from_le_bytes)
}
