//! What the world tells the peer, so that it can pace the clients' calls.

use tandem_core::PeerId;

use super::World;

impl World {
    /// The number and the bytes of a client's messages that wait for its rate.
    pub fn waiting(&self, peer: PeerId) -> (usize, usize) {
        self.server(|server| server.waiting(peer)).unwrap_or_default()
    }
}
