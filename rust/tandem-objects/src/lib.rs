//! Distributed objects, in the model of Panda3D and Astron.
//!
//! An [`ai::Ai`] holds objects and is the only one to number their changes. A [`server::Server`]
//! mirrors the zones that its clients watch, and checks all that they send. They meet on a
//! [`bus::Bus`]. These two and [`client::Client`] are told the time and have no sockets: those are
//! in [`net`], [`bus`] and [`connections`].

#![forbid(unsafe_code)]

pub mod ai;
pub mod bus;
pub mod client;
pub mod connections;
pub mod database;
pub mod datagram;
pub mod grid;
pub mod limits;
pub mod net;
pub mod schema;
pub mod server;
pub mod smooth;
pub mod wire;

mod ids;
mod member;
mod relay;
mod stored;

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

pub use ids::{ClientId, Location, ObjectId, ProcessId, Scope};
pub use stored::Stored;

/// The time since 1970, as the system had it at the first call. It never jumps afterwards.
pub fn now() -> Duration {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    START.0 + START.1.elapsed()
}
