//! What both sides do, each in its own way.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::calls::Route;
use tandem_core::input::{Channel, View};
use tandem_core::wire::{Call, CallMode, Outbox};
use tandem_core::{PeerId, Tick};
use tandem_transport::Errand;

use super::input::Bytes;
use super::{Authority, Entity, Mirror};
use crate::link::Link;

type Chore<T> = Box<dyn FnOnce(&mut T)>;

/// The core's server or client, with the way out for what it says.
pub struct Core<T> {
    state: RefCell<T>,
    outbox: fn(&mut T) -> &mut Outbox,
    spare: Cell<Outbox>,
    link: Rc<Link>,
    is_closed: Cell<bool>,
    /// Another thread has the state, and a stand-in is in its place.
    is_away: Cell<bool>,
    errand: Cell<Option<Errand<T>>>,
    /// To be done as soon as it is back.
    chores: RefCell<Vec<Chore<T>>>,
}

impl<T> Core<T> {
    pub fn new(state: T, outbox: fn(&mut T) -> &mut Outbox, link: Rc<Link>) -> Rc<Self> {
        Rc::new(Self {
            state: RefCell::new(state),
            outbox,
            spare: Cell::default(),
            link,
            is_closed: Cell::new(false),
            is_away: Cell::new(false),
            errand: Cell::new(None),
            chores: RefCell::default(),
        })
    }

    /// No script may run while this is held. It waits for a state that is away.
    #[inline]
    pub fn get(&self) -> RefMut<'_, T> {
        if self.is_away.get() {
            self.take_back();
        }
        self.state.borrow_mut()
    }

    #[cold]
    fn take_back(&self) {
        self.is_away.set(false);
        let Some((mut state, outcome)) = self.errand.take().map(Errand::wait) else {
            return;
        };
        self.chores.take().into_iter().for_each(|chore| chore(&mut state));
        self.state.replace(state);
        if let Err(panic) = outcome {
            std::panic::resume_unwind(panic);
        }
    }

    pub fn is_away(&self) -> bool {
        self.is_away.get()
    }

    /// For a state that is away: does `chore` before anything else is done with it.
    pub fn when_back(&self, chore: impl FnOnce(&mut T) + 'static) {
        self.chores.borrow_mut().push(Box::new(chore));
    }

    /// Gives the state to `start`, which hands it to another thread or else returns it. Returns
    /// whether it is away.
    pub fn send_away(&self, stand_in: T, start: impl FnOnce(T) -> Result<Errand<T>, T>) -> bool {
        let state = std::mem::replace(&mut *self.get(), stand_in);
        match start(state) {
            Ok(errand) => {
                self.errand.set(Some(errand));
                self.is_away.set(true);
            }
            Err(state) => *self.get() = state,
        }
        self.is_away()
    }

    /// Whether the world has gone on to another side, so that a loop which ran a script must stop.
    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    pub fn close(&self) {
        self.is_closed.set(true);
    }

    /// One that is away sends for itself.
    fn has_mail(&self) -> bool {
        !self.is_closed() && !self.is_away() && !(self.outbox)(&mut self.get()).is_empty()
    }

    /// Hands what the core has to say to the peer, which may be a script.
    pub fn send(&self) {
        if !self.has_mail() {
            return;
        }
        let mut outbox = std::mem::replace((self.outbox)(&mut self.get()), self.spare.take());
        for message in outbox.iter() {
            self.link.send(message.to, message.topic, message.delivery(), message.payload);
        }
        outbox.clear();
        self.spare.set(outbox);
    }

    /// The same, and puts it on the wire.
    pub fn send_now(&self) {
        if self.has_mail() {
            let follows = self.link.flush_follows.replace(true);
            self.send();
            self.link.flush_follows.set(follows);
            self.link.flush();
        }
    }
}

#[derive(Clone)]
pub enum Side {
    Authority(Rc<Authority>),
    Mirror(Rc<Mirror>),
}

macro_rules! on_either_side {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $Type:ty),*) $(-> $Result:ty)?;)*) => {
        impl Side {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $Type),*) $(-> $Result)? {
                match self {
                    Self::Authority(authority) => authority.$name($($argument),*),
                    Self::Mirror(mirror) => mirror.$name($($argument),*),
                }
            }
        )*}
    };
}

on_either_side! {
    fn tick() -> Tick;
    /// What the last frame showed.
    fn view() -> View;
    fn send();
    fn close();
    /// What `peer` does in the current tick.
    fn input_on(peer: PeerId, channel: Channel) -> Bytes;

    fn on_replica_entered(entity: &Rc<Entity>);
    /// For one that has an id. It may be on its way to another parent, so what that means is settled later.
    fn on_replica_exited(entity: &Rc<Entity>, is_being_freed: bool);
    /// Works out whether this peer simulates the object, and hands its node over if that changed.
    fn update_authority(entity: &Rc<Entity>);

    /// Whether a stock synchronizer inside the object may send to `peer`.
    fn has_node(entity: &Entity, peer: PeerId) -> bool;
    /// Tells the core that the object has stock synchronizers, if it has.
    fn announce_synchronizers(entity: &Entity);

    /// Sends what a call must not overtake.
    fn prepare_call();
    /// Sends this peer's own call to the others that its route reaches.
    fn send_call(call: &mut Call, mode: CallMode, route: Route) -> Error;
    /// From inside the tick of `node`.
    fn emit_event(node: &Gd<Node>, name: &str, args: &AnyArray);
    fn spawn_from_tick(node: &Gd<Node>, scene: &Gd<PackedScene>, transform: Variant, properties: AnyDictionary) -> Option<Gd<Node>>;
}
