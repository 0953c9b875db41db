//! Tandem's protocol. Bytes and the time go in, packets and events come out: nothing here
//! touches a socket, a clock or Godot, so all of it runs in virtual time under test.

#![forbid(unsafe_code)]

pub mod animation;
pub mod burst;
pub mod calls;
pub mod client;
pub mod clock;
pub mod greetings;
pub mod input;
pub mod limits;
pub mod prediction;
pub mod rewind;
pub mod screen;
pub mod server;
pub mod session;
pub mod siblings;
pub mod state;
pub mod wire;

mod bucket;
mod ids;
mod lineup;

pub use bucket::{Allowance, Bucket};
pub use ids::{NetId, PeerId, Tick};
pub use lineup::Lineup;
