//! Objects that follow a socket in another object.
//!
//! Every peer puts the item in its own copy of the socket, so it is exact wherever the holder is drawn.
//! Who holds what travels twice: in the item's extras, in time with its motion, and in the predicted
//! states of the item and the holder, which a client goes by while it predicts either.

mod grip;
mod parting;
mod shown;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use glam::Vec3;
use godot::prelude::*;
use tandem_core::prediction::Attachments as Held;
use tandem_core::state::{Grasp, Socket};
use tandem_core::{NetId, PeerId, Tick, limits};

use super::entity::Phase;
use super::prediction::Predictions;
use super::registry::Registry;
use super::{Authority, Entity, Side};
use crate::engine::ancestors_and_self;
use crate::engine::spatial::Spatial;
use grip::{Grip, find_socket};
use parting::Parting;

/// How long a client goes on predicting what it has let go.
const FLIGHT_SECONDS: f32 = 3.0;

/// On the server: an item that is predicted by those who predict its holder.
struct Carried {
    item: Rc<Entity>,
    carrier: PeerId,
    /// The holder has `PREDICT_NEARBY`.
    is_shared: bool,
    /// Once it is let go.
    until: Option<Tick>,
}

/// All maps are by the item's node.
pub struct Attachments {
    registry: Rc<Registry>,
    predictions: Rc<Predictions>,
    grips: RefCell<BTreeMap<InstanceId, Rc<Grip>>>,
    partings: RefCell<BTreeMap<InstanceId, Rc<Parting>>>,
    carried: RefCell<BTreeMap<InstanceId, Carried>>,
    /// On a client: the items that are or may be held, each with the last tick in which the
    /// prediction changed that.
    watched: RefCell<BTreeMap<InstanceId, Tick>>,
}

impl Attachments {
    pub fn new(registry: Rc<Registry>, predictions: Rc<Predictions>) -> Self {
        Self {
            registry,
            predictions,
            grips: RefCell::default(),
            partings: RefCell::default(),
            carried: RefCell::default(),
            watched: RefCell::default(),
        }
    }

    fn grip_of(&self, item: &Entity) -> Option<Rc<Grip>> {
        self.grips.borrow().get(&item.key).cloned()
    }

    /// Until then, nothing that is called for each tick and frame has anything to do.
    #[inline]
    pub fn is_in_use(&self) -> bool {
        !(self.grips.borrow().is_empty()
            && self.partings.borrow().is_empty()
            && self.carried.borrow().is_empty()
            && self.watched.borrow().is_empty())
    }

    fn all(&self) -> Vec<Rc<Grip>> {
        self.grips.borrow().values().cloned().collect()
    }

    pub fn socket_of(&self, item: &Entity) -> Option<Gd<Node>> {
        self.grip_of(item).filter(|grip| grip.is_whole()).map(|grip| grip.socket.node())
    }

    /// The items in `node` or in a socket inside it, in the same order on every peer.
    pub fn items_in(&self, node: &Gd<Node>) -> Vec<Gd<Node>> {
        let mut grips = self.all();
        grips.retain(|it| {
            it.is_whole() && ancestors_and_self(&it.socket.node()).any(|it| it == *node)
        });
        grips.sort_by_key(|grip| grip.item.id.get().map(|id| id.index));
        grips.iter().map(|grip| grip.item.node.clone()).collect()
    }

    /// The grips that move `socket`, from the nearest outwards.
    fn grips_above(&self, socket: &Gd<Node>) -> impl Iterator<Item = Rc<Grip>> {
        let around = |node: &Gd<Node>| {
            let grips = self.grips.borrow();
            let grip = ancestors_and_self(node).find_map(|it| grips.get(&it.instance_id()));
            grip.filter(|grip| grip.is_whole()).cloned()
        };
        // A change of parent can close a circle.
        let most = self.grips.borrow().len();
        std::iter::successors(around(socket), move |grip| around(&grip.socket.node())).take(most)
    }

    /// Whether the holder can take the item beside those that it has.
    pub fn has_room(&self, holder: &Entity, item: &Entity) -> bool {
        let is_other =
            |grip: &&Rc<Grip>| grip.holder.key == holder.key && grip.item.key != item.key;
        self.grips.borrow().values().filter(is_other).count() < limits::HELD_ITEMS
    }

    /// Whether the socket moves with the item.
    pub fn would_circle(&self, item: &Entity, socket: &Gd<Node>) -> bool {
        let is_inside = |node: &Gd<Node>| ancestors_and_self(node).any(|it| it == item.node);
        is_inside(socket) || self.grips_above(socket).any(|grip| is_inside(&grip.socket.node()))
    }

    fn take(&self, item: &Rc<Entity>, holder: Rc<Entity>, socket: Spatial) {
        let known = self.grip_of(item).filter(|grip| grip.is_whole());
        if known.is_some_and(|grip| grip.socket.node() == socket.node()) {
            return;
        }
        self.release(item, Vec3::ZERO);
        self.end_parting(item.key);
        let is_there = item.present.get() && holder.present.get() && socket.is_valid();
        if let Some(grip) = is_there.then(|| Grip::new(item.clone(), holder, socket)).flatten() {
            let grip = Rc::new(grip);
            self.grips.borrow_mut().insert(item.key, grip.clone());
            item.is_held.set(true);
            grip.take();
        }
    }

    fn release(&self, item: &Entity, velocity: Vec3) {
        let grip = self.grips.borrow_mut().remove(&item.key);
        if let Some(grip) = grip {
            item.is_held.set(false);
            let parting = Parting::new(grip.item.clone(), grip.holder.clone());
            self.partings.borrow_mut().insert(item.key, Rc::new(parting));
            grip.release(velocity);
        }
    }

    fn end_parting(&self, item: InstanceId) {
        let parting = self.partings.borrow_mut().remove(&item);
        if let Some(parting) = parting {
            parting.end();
        }
    }

    /// After the tick functions of `tick`, and before its physics step.
    pub fn step(&self, tick: Tick) {
        self.follow();
        let partings = self.partings.borrow().clone();
        for (item, _) in partings.iter().filter(|(_, parting)| !parting.step(tick)) {
            self.end_parting(*item);
        }
    }

    /// The arguments have been checked. On a client it is called in a predicted tick.
    pub fn attach(&self, side: &Side, item: &Rc<Entity>, holder: Rc<Entity>, socket: Spatial) {
        if let Side::Mirror(mirror) = side {
            mirror.prediction.membership.take(item, mirror.tick());
        }
        self.take(item, holder, socket);
        match side {
            Side::Authority(authority) => self.publish(authority, item, Grasp::Free),
            Side::Mirror(mirror) => self.claim(item, mirror.tick()),
        }
    }

    /// Returns whether it was held.
    pub fn detach(&self, side: &Side, item: &Rc<Entity>, velocity: Option<Vec3>) -> bool {
        let Some(grip) = self.grip_of(item) else {
            return false;
        };
        self.follow();
        let kept = || grip.is_whole().then(|| grip.holders_velocity());
        let velocity = velocity.or_else(kept).filter(|it| it.is_finite()).unwrap_or_default();
        self.release(item, velocity);
        match side {
            Side::Authority(authority) if item.remote.get() => {
                self.publish(authority, item, Grasp::Thrown(velocity.to_array()))
            }
            Side::Authority(authority) => self.publish(authority, item, Grasp::Free),
            Side::Mirror(mirror) => self.claim(item, mirror.tick()),
        }
        let is_replay = matches!(side, Side::Mirror(it) if it.prediction.is_replaying.get());
        if let (Some(predictor), false) = (self.predictions.of(item), is_replay)
            && predictor.rigid.is_some()
            && item.present.get()
        {
            // It has moved with the socket in this tick, and is drawn on from there.
            predictor.begin_step();
        }
        true
    }

    /// Has the clients told where the item is held, or else `otherwise`.
    fn publish(&self, authority: &Authority, item: &Rc<Entity>, otherwise: Grasp) {
        let grip = self.grip_of(item);
        item.grasp
            .set(Some(grip.as_ref().and_then(|it| it.address()).map_or(otherwise, Grasp::Held)));
        authority.recorder.touch(item);
        let mut carried = self.carried.borrow_mut();
        if let Some(grip) = grip {
            carried.insert(item.key, self.carried_by(&grip));
        } else if let Some(Carried { until, .. }) = carried.get_mut(&item.key) {
            let server = authority.server.get();
            *until = Some(server.tick().saturating_add(server.timing().ticks(FLIGHT_SECONDS)));
        }
        self.predictions.nearby.has_changed.set(true);
    }

    fn carried_by(&self, grip: &Grip) -> Carried {
        let is_shared = self.predictions.nearby.contains(&grip.holder);
        let (item, carrier) = (grip.item.clone(), grip.holder.owner.get());
        Carried { item, carrier, is_shared, until: None }
    }

    /// On the server: what is or was just held by something that a client predicts.
    pub fn carried(&self) -> Vec<Rc<Entity>> {
        let carried = self.carried.borrow();
        let predicted = carried.values().filter(|it| it.is_shared || it.carrier != PeerId::SERVER);
        predicted.map(|it| it.item.clone()).collect()
    }

    /// The client that predicts such an item as if it were nearby.
    pub fn carrier_of(&self, item: &Entity) -> Option<PeerId> {
        self.carried.borrow().get(&item.key).map(|it| it.carrier).filter(|it| *it != PeerId::SERVER)
    }

    /// Whether all clients near it do.
    pub fn is_shared(&self, item: &Entity) -> bool {
        self.carried.borrow().get(&item.key).is_some_and(|it| it.is_shared)
    }

    /// On the server: drops what has lost its holder.
    pub fn tidy(&self, authority: &Authority) {
        for grip in self.all() {
            let is_going =
                [&grip.item, &grip.holder].iter().any(|it| it.phase.get() == Phase::Dead);
            if !grip.is_whole() || is_going {
                self.release(&grip.item, Vec3::ZERO);
                self.publish(authority, &grip.item, Grasp::Free);
            } else if let Some(carried) = self.carried.borrow_mut().get_mut(&grip.item.key) {
                *carried = self.carried_by(&grip);
            }
        }
        let tick = authority.tick();
        let is_over = |_: &InstanceId, it: &mut Carried| it.until.is_some_and(|it| it < tick);
        if self.carried.borrow_mut().extract_if(.., is_over).count() > 0 {
            self.predictions.nearby.has_changed.set(true);
        }
    }

    /// Puts every item in its socket.
    pub fn follow(&self) {
        for grip in self.all().iter().filter(|grip| grip.is_whole()) {
            let above: Vec<_> = self.grips_above(&grip.socket.node()).collect();
            above.iter().rev().chain([grip]).for_each(|grip| grip.follow());
        }
    }

    /// After the frame's poses and visuals are placed.
    pub fn draw(&self) {
        self.follow();
        self.all().iter().for_each(|grip| grip.prepare_frame());
    }

    /// As the world changes sides.
    pub fn clear(&self) {
        for grip in self.all() {
            self.release(&grip.item, Vec3::ZERO);
        }
        self.partings.take().values().for_each(|parting| parting.end());
        self.carried.take();
        for item in self.watched.take().into_keys().filter_map(|key| self.registry.of_key(key)) {
            item.is_held.set(false);
        }
        self.registry.all().iter().for_each(|entity| entity.grasp.set(None));
    }

    /// What the object's predicted state says of attachments.
    pub fn read(&self, entity: &Entity) -> Held {
        let grips = self.grips.borrow();
        let own = grips.values().filter(|grip| grip.holder.key == entity.key);
        let mut items: Vec<_> = own.filter_map(|it| Some((it.item.id.get()?, it.path))).collect();
        items.sort_by_key(|(id, _)| id.index);
        Held { socket: grips.get(&entity.key).and_then(|grip| grip.address()), items }
    }

    /// This peer's holder and socket for the item, if it has them.
    fn resolve(&self, item: &Entity, address: Socket) -> Option<(Rc<Entity>, Spatial)> {
        let known = self.grip_of(item).filter(|it| it.is_whole() && it.address() == Some(address));
        if let Some(grip) = known {
            return Some((grip.holder.clone(), grip.socket.clone()));
        }
        let holder = self.present(address.holder)?;
        let socket = find_socket(&holder.node, address.path)?;
        let fits = item.spatial()?.is_flat() == socket.is_flat();
        (fits && !self.would_circle(item, &socket.node())).then_some((holder, socket))
    }

    fn present(&self, id: NetId) -> Option<Rc<Entity>> {
        self.registry.of_id(id).filter(|entity| entity.present.get())
    }
}
