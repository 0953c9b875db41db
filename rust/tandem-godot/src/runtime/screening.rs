//! Carries out the verdicts of [`tandem_core::screen`] on calls in Godot's own format, and keeps
//! the server's reliable packets in order with the events that the world holds back.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::greetings::Heard;
use tandem_core::screen::{Arrival, Screen, Tree, Verdict, may_concern};
use tandem_core::session::Detail;
use tandem_core::wire::{MARKED_PREFIX, is_for_world};
use tandem_transport::{Load, Mode, Packet, Qos};

use crate::link::{Link, LinkEvent, Role};
use crate::peer::Filter;
use crate::world::{SpawnCommand, World};

/// The channel and mode in which all keeps its order.
const ORDERED: Qos = Qos { channel: 0, mode: Mode::Reliable };

pub struct Screening {
    pub link: Rc<Link>,
    pub world: Rc<World>,
    screen: RefCell<Screen<Qos>>,
    /// To be disconnected once the engine has stopped reading packets.
    offenders: RefCell<BTreeSet<PeerId>>,
    /// How many of the server's next packets have had their wait.
    released: Cell<usize>,
    is_replaying: Cell<bool>,
}

impl Screening {
    pub fn new(link: Rc<Link>, world: Rc<World>) -> Self {
        Self {
            link,
            world,
            screen: RefCell::default(),
            offenders: RefCell::default(),
            released: Cell::new(0),
            is_replaying: Cell::new(false),
        }
    }

    pub fn advance(&self, elapsed: Duration) {
        self.screen.borrow_mut().advance(elapsed);
    }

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

    /// Has the engine run packets that the world had held, in `poll`.
    pub fn replay(&self, packets: Vec<Vec<u8>>, poll: impl FnOnce()) {
        self.released.set(packets.len());
        self.link.put_back(packets.into_iter().map(|data| Packet {
            from: PeerId::SERVER,
            qos: ORDERED,
            data,
        }));
        self.is_replaying.set(true);
        poll();
        self.is_replaying.set(false);
        self.released.take();
    }

    /// Just before the engine reads packets.
    pub fn release_calls(&self) {
        let due = self.screen.borrow_mut().release();
        if !due.is_empty() {
            self.released.set(due.iter().filter(|it| it.from == PeerId::SERVER).count());
            let packet = |Arrival { from, qos, bytes, .. }| Packet { from, qos, data: bytes };
            self.link.put_back(due.into_iter().map(packet));
        }
    }

    #[inline]
    pub fn expel_offenders(&self) {
        if self.offenders.borrow().is_empty() {
            return;
        }
        for peer in self.offenders.take() {
            self.link.expel(peer, Detail::TooManyCalls);
        }
    }
}

impl Filter for Screening {
    fn take(&self, from: PeerId, packet: &[u8]) -> bool {
        // One that overtook its sender's hello goes the long way.
        if !self.link.is_greeted(from) {
            return false;
        }
        if let Some(message) = packet.strip_prefix(&MARKED_PREFIX)
            && let Ok(Heard::Message(topic, payload)) = self.link.hear(from, message)
        {
            self.world.on_message(from, topic, payload);
        }
        true
    }

    fn may_screen(&self, from: PeerId, bytes: &[u8]) -> bool {
        may_concern(from, bytes)
            || SpawnCommand::read(from, bytes).is_some()
            || (from == PeerId::SERVER
                && (self.released.get() > 0
                    || self.world.mirror().is_some_and(|it| it.client.get().has_waiting_events())))
    }

    /// The engine must get something, so a packet that is withheld becomes an empty message of Tandem's.
    fn screen(&self, from: PeerId, qos: Qos, bytes: &[u8]) -> Option<Vec<u8>> {
        if self.holds(from, qos, bytes) {
            self.world.mirror()?.client.get().hold_packet(bytes.into());
            return Some(MARKED_PREFIX.into());
        }
        if from == PeerId::SERVER {
            self.released.update(|count| count.saturating_sub(1));
        }
        if let Some(command) = SpawnCommand::read(from, bytes)
            && !self.world.shared.stock_spawners.admit(command)
        {
            log::debug!("Dropped a stock spawn or despawn: its spawner is gone.");
            return Some(MARKED_PREFIX.into());
        }
        let arrival = Arrival { from, qos, reliable: qos.mode == Mode::Reliable, bytes };
        match self.screen.borrow_mut().judge(&*self.world, arrival) {
            Verdict::Pass => return None,
            Verdict::Replace(bytes) => return Some(bytes),
            Verdict::Overflow(peer) if self.link.role() == Role::Server => {
                self.offenders.borrow_mut().insert(peer);
            }
            Verdict::Overflow(_) | Verdict::Withhold => {}
        }
        Some(MARKED_PREFIX.into())
    }

    fn holds(&self, from: PeerId, qos: Qos, bytes: &[u8]) -> bool {
        (from, qos, self.released.get()) == (PeerId::SERVER, ORDERED, 0)
            && !is_for_world(bytes)
            && self.world.mirror().is_some_and(|it| it.client.get().has_waiting_events())
    }

    fn is_replaying(&self) -> bool {
        self.is_replaying.get()
    }

    fn polling_as(&self) -> Option<PeerId> {
        self.link.is_polling.get().then(|| self.link.local_id())
    }

    fn flush_server(&self) -> bool {
        self.world.mirror().is_some_and(|mirror| mirror.flush_events())
    }

    fn rations_calls(&self) -> bool {
        self.world.is_in_use() || self.world.has_replicas()
    }

    fn load_of(&self, peer: PeerId) -> Load {
        let stock = self.screen.borrow().waiting(peer);
        let own = self.world.authority().map_or((0, 0), |it| it.aside.waiting(peer));
        Load { packets: stock.0 + own.0, bytes: stock.1 + own.1 }
    }
}
