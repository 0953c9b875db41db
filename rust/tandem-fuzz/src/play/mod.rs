//! Short games between the real halves of each protocol, which use every message that it has.
//!
//! They always go the same way. The recorded packets in `tests/recorded` came from them, so add a
//! game rather than change one.

pub mod cluster;
pub mod link;
pub mod room;
pub mod samples;
pub mod tcp;
pub mod world;

use tandem_core::PeerId;

/// The client whose traffic is recorded, and whom a fuzzer plays.
pub const GUEST: PeerId = PeerId(2);
pub const BYSTANDER: PeerId = PeerId(3);

/// What happened next on one connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Both sides took a step.
    Step,
    /// This reached the server.
    Up(Vec<u8>),
    /// This reached the client.
    Down(Vec<u8>),
}

/// What one side heard, with `None` for each step.
pub fn heard_by(is_server: bool, moments: &[Moment]) -> impl Iterator<Item = Option<&[u8]>> {
    moments.iter().filter_map(move |moment| match moment {
        Moment::Step => Some(None),
        Moment::Up(bytes) => is_server.then_some(Some(&bytes[..])),
        Moment::Down(bytes) => (!is_server).then_some(Some(&bytes[..])),
    })
}
