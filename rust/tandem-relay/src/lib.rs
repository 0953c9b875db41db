//! The rules of `tandem-relay`, without sockets or a clock: see [`Relay`], and `docs/relay.md`.
//!
//! Nothing is kept for a sender, or counted against it, until it has shown that it receives at its
//! address. Until then, no answer is larger than its request.

#![forbid(unsafe_code)]

mod browsers;
mod config;
mod exchange;
mod metrics;
mod parties;
mod path;
mod proof;
mod rate;
mod relay;
mod rendezvous;
mod rooms;
mod tickets;
mod turn;

pub use browsers::ToBrowser;
pub use config::{Config, Coturn};
pub use path::{Path, StreamId};
pub use relay::Relay;
