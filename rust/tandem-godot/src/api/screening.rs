//! Carries out the verdicts of [`tandem_core::screen`] on calls in Godot's own format.

use std::cell::RefCell;
use std::collections::BTreeSet;

use tandem_core::PeerId;
use tandem_core::screen::{Arrival, Screen, Verdict};
use tandem_core::wire::MARKED_PREFIX;
use tandem_transport::{Lane, Mode, Packet};

use super::{Hub, LinkEvent, Role};

#[derive(Default)]
pub(super) struct Screening {
    pub screen: RefCell<Screen<Lane>>,
    /// To be disconnected once the engine has stopped reading packets.
    offenders: RefCell<BTreeSet<PeerId>>,
}

impl Screening {
    pub fn on_link_event(&self, event: LinkEvent) {
        match event {
            LinkEvent::Reset(_) => drop((self.screen.take(), self.offenders.take())),
            LinkEvent::Connected(peer) => self.screen.borrow_mut().add_peer(peer),
            LinkEvent::Disconnected(peer) => {
                self.screen.borrow_mut().remove_peer(peer);
                self.offenders.borrow_mut().remove(&peer);
            }
            LinkEvent::Greeted(_) => {}
        }
    }
}

impl Hub {
    /// What the engine is to get in place of a packet, unless that may pass. It must get something,
    /// so a packet that is withheld becomes a message of Tandem's with nothing in it.
    pub fn screen(&self, from: PeerId, lane: Lane, bytes: &[u8]) -> Option<Vec<u8>> {
        let arrival = Arrival { from, lane, reliable: lane.mode == Mode::Reliable, bytes };
        match self.screening.screen.borrow_mut().judge(&*self.world, arrival) {
            Verdict::Pass => return None,
            Verdict::Replace(bytes) => return Some(bytes),
            Verdict::Overflow(peer) if self.link.role() == Role::Server => {
                self.screening.offenders.borrow_mut().insert(peer);
            }
            Verdict::Overflow(_) | Verdict::Withhold => {}
        }
        Some(MARKED_PREFIX.into())
    }

    /// Just before the engine reads packets.
    pub(super) fn release_calls(&self) {
        let due = self.screening.screen.borrow_mut().release();
        if !due.is_empty() {
            let packet = |Arrival { from, lane, bytes, .. }| Packet { from, lane, data: bytes };
            self.link.put_back(due.into_iter().map(packet));
        }
    }

    pub(super) fn expel_offenders(&self) {
        for peer in self.screening.offenders.take() {
            self.link.expel(peer, "Your game sent more calls than the server allows.");
        }
    }
}
