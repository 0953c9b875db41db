//! Finding rooms on the local network, by IPv4 broadcast.
//!
//! Each room's [`Beacon`] takes the first free port of a short range, and a [`Search`] asks all of
//! them on every interface. Sharing one port would work differently on each system, and not at all
//! on loopback.

mod beacon;
mod message;
mod searcher;

pub use beacon::Beacon;
pub use message::Advert;
pub(crate) use message::game_digest;
pub use searcher::{FoundRoom, Search};

/// How many rooms of one machine can be found.
const PORT_COUNT: u16 = 8;

#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// Only rooms of the same game are found.
    pub game_id: String,
    pub first_port: u16,
    /// Nothing is sent to, or taken from, another machine.
    pub loopback_only: bool,
}

impl SearchOptions {
    fn ports(&self) -> impl Iterator<Item = u16> + use<> {
        self.first_port..self.first_port.saturating_add(PORT_COUNT)
    }

    fn local_ip(&self) -> std::net::Ipv4Addr {
        if self.loopback_only {
            std::net::Ipv4Addr::LOCALHOST
        } else {
            std::net::Ipv4Addr::UNSPECIFIED
        }
    }
}
