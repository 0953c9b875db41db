//! Finding rooms on the local network, by IPv4 broadcast and IPv6 link-local multicast.
//!
//! Each room's [`Beacon`] takes the first free port of a short range, and a [`Search`] asks all of
//! them on every interface. Sharing one port would work differently on each system, and not at all
//! on loopback.

mod findings;
#[cfg_attr(not(feature = "search"), path = "lan/absent.rs")]
mod lan;
mod message;

pub use findings::FoundRoom;
pub use lan::{Beacon, Search};
pub(crate) use message::game_digest;
pub use message::{Advert, Query, Reply};

#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// Only rooms of the same game are found.
    pub game_id: String,
    pub first_port: u16,
    /// Nothing is sent to, or taken from, another machine.
    pub loopback_only: bool,
}
