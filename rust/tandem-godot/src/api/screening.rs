//! Carries out the verdicts of [`tandem_core::screen`] on calls in Godot's own format, and keeps
//! the server's reliable packets in order with the events that the world holds back.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use tandem_core::PeerId;
use tandem_core::screen::{Arrival, Screen, Verdict, may_concern};
use tandem_core::wire::{MARKED_PREFIX, is_for_world};
use tandem_transport::{Lane, Mode, Packet};

use super::{Hub, LinkEvent, Role};

#[derive(Default)]
pub(super) struct Screening {
    pub screen: RefCell<Screen<Lane>>,
    /// To be disconnected once the engine has stopped reading packets.
    offenders: RefCell<BTreeSet<PeerId>>,
    /// How many of the server's next packets have had their wait.
    released: Cell<usize>,
    /// The engine is being given packets that were held, and the peer must not add any.
    pub is_replaying: Cell<bool>,
}

impl Screening {
    pub fn on_link_event(&self, event: LinkEvent) {
        match event {
            LinkEvent::Reset(_) => {
                drop((self.screen.take(), self.offenders.take(), self.released.take()))
            }
            LinkEvent::Connected(peer) => self.screen.borrow_mut().add_peer(peer),
            LinkEvent::Disconnected(peer) => {
                self.screen.borrow_mut().remove_peer(peer);
                self.offenders.borrow_mut().remove(&peer);
            }
            LinkEvent::Greeted(_) => {}
        }
    }
}

/// The lane in which all keeps its order.
const ORDERED: Lane = Lane { channel: 0, mode: Mode::Reliable };

impl Hub {
    /// False for nearly all ordinary traffic, and quick to tell.
    #[inline]
    pub fn may_screen(&self, from: PeerId, bytes: &[u8]) -> bool {
        may_concern(from, bytes)
            || (from == PeerId::SERVER
                && (self.screening.released.get() > 0 || self.world.has_waiting_events()))
    }

    pub fn is_polling(&self) -> bool {
        self.polling.get()
    }

    pub fn is_replaying(&self) -> bool {
        self.screening.is_replaying.get()
    }

    /// Has the engine run packets that the world had held.
    pub(super) fn replay(self: &Rc<Self>, packets: Vec<Vec<u8>>) {
        self.screening.released.set(packets.len());
        self.link.put_back(packets.into_iter().map(|data| Packet {
            from: PeerId::SERVER,
            lane: ORDERED,
            data,
        }));
        self.screening.is_replaying.set(true);
        self.poll();
        self.screening.is_replaying.set(false);
        self.screening.released.take();
    }

    /// What the engine is to get in place of a packet, unless that may pass. It must get something,
    /// so a packet that is withheld becomes a message of Tandem's with nothing in it.
    pub fn screen(&self, from: PeerId, lane: Lane, bytes: &[u8]) -> Option<Vec<u8>> {
        if from == PeerId::SERVER {
            let released = self.screening.released.get();
            self.screening.released.set(released.saturating_sub(1));
            if released == 0
                && lane == ORDERED
                && !is_for_world(bytes)
                && self.world.has_waiting_events()
            {
                self.world.hold_packet(bytes);
                return Some(MARKED_PREFIX.into());
            }
        }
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
            self.screening.released.set(due.iter().filter(|it| it.from == PeerId::SERVER).count());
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
