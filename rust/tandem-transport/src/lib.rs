//! Moves Tandem's packets.
//!
//! From the bottom up: [`Datagrams`] (UDP, Steam, a browser's [`Tunnel`] or memory) carry [`Enet`], with the link simulator and
//! encryption between them. `Enet` is one [`Transport`], and
//! [`websocket::WebSocket`] another. An [`Endpoint`] joins transports into one
//! set of Godot peers, and adds batching, admission and limits. All of these are told the time, so
//! tests run them in virtual time; only the [`Driver`] and a [`Search`] read a clock.
//!
//! A Cargo feature is a whole module. Without it, the `absent.rs` in its folder takes its place, whose
//! types cannot be made: asking for one fails with [`MissingFeature`]. So callers need no `cfg`.

#![deny(unsafe_code)]
#![cfg_attr(
    not(all(feature = "search", feature = "tls", feature = "upnp")),
    allow(dead_code, unused_imports, reason = "only a whole build shows what nothing uses")
)]

mod address;
mod batch;
pub mod browser;
mod datagram;
mod driver;
mod endpoint;
mod enet;
mod feature;
#[cfg_attr(not(feature = "upnp"), path = "forwarding/absent.rs")]
mod forwarding;
mod internet;
mod resolve;
mod search;
mod secure;
mod silence;
mod simulator;
#[cfg(feature = "sockets")]
pub mod sockets;
pub mod steam;
#[cfg_attr(not(feature = "threads"), path = "threads/absent.rs")]
mod threads;
mod transport;
pub mod websocket;

pub use address::{Address, Host, Remote};
pub use datagram::{Datagrams, MemoryNetwork, MemorySocket, UdpSocket};
pub use driver::{Driver, Errand};
pub use endpoint::{Applicant, Endpoint, Event, Limits, Load, MAX_PACKET_BYTES, Packet, SendError};
pub use enet::{Codec, Enet, PlainOptions, RangeCoder, RoomOptions, Statistics, Zlib};
pub use feature::MissingFeature;
pub use forwarding::Forwarding;
pub use internet::{Interfaces, JoinCode, ListedRoom, RelayOptions, RelaySearch, RelayUrl, Tunnel};
pub use resolve::Lookup;
pub use search::{Advert, Beacon, FoundRoom, Query, Reply, Search, SearchOptions};
pub use secure::credential::{Binding, Credential, player_key};
pub use secure::{OVERHEAD as SEALING_BYTES, random_secret};
pub use simulator::Simulation;
pub use threads::{poll_closing, wait_until_closed};
pub use transport::{Connection, Dialect, Mode, Qos, Quality, Traffic, Transport, TransportEvent};

/// Takes a poisoned lock too, so that one thread's panic does not become the game's.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
