//! What a peer knows of the API that it serves.

use std::rc::{Rc, Weak};

use tandem_core::PeerId;
use tandem_transport::{Load, Qos};

/// Sees each packet before the engine does.
pub trait Filter {
    /// Offers an unreliable message of Tandem's that has nothing to wait for. If it is taken, the
    /// engine never gets it. This runs no script.
    fn take(&self, from: PeerId, packet: &[u8]) -> bool;

    /// Whether [`Filter::screen`] is needed. False for nearly all traffic, and quick to tell.
    fn may_screen(&self, from: PeerId, packet: &[u8]) -> bool;

    /// What the engine is to get in place of a packet, unless that may pass. This can run scripts.
    fn screen(&self, from: PeerId, qos: Qos, packet: &[u8]) -> Option<Vec<u8>>;

    /// Whether [`Filter::screen`] would keep the packet for later.
    fn holds(&self, from: PeerId, qos: Qos, packet: &[u8]) -> bool;

    /// The engine is being given packets that were held, and the peer must not add any.
    fn is_replaying(&self) -> bool;

    /// The API's own id, while the API is polling the peer.
    fn polling_as(&self) -> Option<PeerId>;

    /// The server has gone. Returns whether what it sent has yet to run, at the end of this poll.
    fn flush_server(&self) -> bool;

    /// Whether the server queues its clients' calls.
    fn rations_calls(&self) -> bool;

    /// What waits of a client's calls.
    fn load_of(&self, peer: PeerId) -> Load;
}

/// A peer may outlive its API, or have none.
#[derive(Clone, Default)]
pub struct WeakFilter(pub Option<Weak<dyn Filter>>);

impl WeakFilter {
    pub fn upgrade(&self) -> Option<Rc<dyn Filter>> {
        self.0.as_ref()?.upgrade()
    }
}
