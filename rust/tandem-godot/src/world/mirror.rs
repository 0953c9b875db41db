//! A client's nodes follow the server's objects.
//!
//! An object whose node or parent is not there yet waits, with its state kept up to date by the
//! core, and is tried again each frame. So the order in which the two sides load does not matter.

use std::collections::BTreeMap;
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::client::Spawned;
use tandem_core::siblings::Order;
use tandem_core::state::{Layout, Scope};
use tandem_core::wire::{Origin, Place};

use super::assign::Stage;
use super::binding::Binding;
use super::describe::Settings;
use super::entity::{Phase, child_of_class};
use super::leftovers::Leftovers;
use super::named::EarlyCalls;
use super::places::{descend, is_node_name, join};
use super::removal::Removals;
use super::{Entity, World};
use crate::nodes::TandemReplica;

/// Where the server has an object.
#[derive(Clone)]
pub struct Record {
    pub parent: Place,
    pub name: String,
    pub order: Order,
    pub origin: Origin,
    /// Orders the objects by arrival, which puts parents first.
    pub serial: u64,
    /// This client has had a node for it.
    pub was_found: bool,
}

#[derive(Default)]
pub struct Mirror {
    pub records: AHashMap<NetId, Record>,
    pub waiting: BTreeMap<u64, NetId>,
    pub removals: Removals,
    /// How many nodes are being given their first state, each for the one before.
    arriving: u32,
    hastened: Vec<(u64, NetId)>,
    /// Nodes that were bound from inside a `_ready`, which may go on to overwrite their state.
    unready: Vec<Rc<Entity>>,
    /// A script is asking, perhaps from inside a `_ready`.
    is_urged: bool,
    serial: u64,
    frames: u32,
    layouts: AHashMap<u32, Rc<Layout>>,
    /// A replica has entered the tree, so something that waits may now be found.
    pub tree_changed: bool,
    /// Entities that left the tree by the game's doing, each with its parent at the time.
    pub departed: Vec<(Rc<Entity>, Option<InstanceId>)>,
    /// Nodes from before connecting: the server's object of the same path and scene takes one over.
    pub predates: AHashSet<InstanceId>,
    pub leftovers: Leftovers,
    /// The objects that this client has authority over.
    pub simulated: Vec<Rc<Entity>>,
    pub early_calls: EarlyCalls,
}

/// Nodes that each name the next are brought into the tree ahead of their turn only this deep. The
/// next is made and can be looked up, and enters the tree in its turn.
const MOST_ARRIVING: u32 = 8;

/// Returns false if the node cannot go there.
pub(super) fn put_under(entity: &Entity, parent: &Gd<Node>, name: &str, stays_put: bool) -> bool {
    if !entity.present.get() {
        return false;
    }
    let mut node = entity.node.clone();
    if !is_node_name(name) || *parent == node || node.is_ancestor_of(parent) {
        return false;
    }
    make_room(parent, name, &node);
    if node.get_parent().as_ref() != Some(parent) {
        node.reparent_ex(parent).keep_global_transform(stays_put).done();
    }
    if entity.present.get() {
        node.set_name(name);
    }
    true
}

impl World {
    pub(super) fn on_spawned(&self, id: NetId, Spawned { parent, name, order, origin }: Spawned) {
        let serial = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.serial += 1;
            let record =
                Record { parent, name, order, origin, serial: mirror.serial, was_found: false };
            mirror.records.insert(id, record);
            mirror.waiting.insert(mirror.serial, id);
            mirror.serial
        };
        self.try_waiting(serial, id);
    }

    /// A node that is arriving has looked up an object that the server made later in the same tick.
    pub(super) fn hasten_spawn(&self, id: NetId) -> Option<Rc<Entity>> {
        if self.mirror.borrow().arriving == 0 {
            return None;
        }
        let outer = std::mem::replace(&mut self.mirror.borrow_mut().is_urged, true);
        if let Some(Some(tandem_core::client::Event::Spawned(id, spawned))) =
            self.client(|client| client.take_spawn(id))
        {
            self.on_spawned(id, spawned);
        }
        self.mirror.borrow_mut().is_urged = outer;
        self.entity_of(id)
    }

    /// Makes what could not enter the tree while another node was entering it.
    pub(super) fn retry_hastened(&self) {
        let hastened = std::mem::take(&mut self.mirror.borrow_mut().hastened);
        hastened.into_iter().for_each(|(serial, id)| self.try_waiting(serial, id));
    }

    pub(super) fn finish_unready(&self) {
        let unready = std::mem::take(&mut self.mirror.borrow_mut().unready);
        unready.iter().for_each(|entity| self.arrive(entity, Stage::Ready));
    }

    pub(super) fn retry_waiting(&self) {
        let departed = std::mem::take(&mut self.mirror.borrow_mut().departed);
        for (entity, parent) in departed.iter().filter(|(entity, _)| !entity.present.get()) {
            // A node that the game freed stays gone. One that went with its level comes back with it.
            let went_alone = parent
                .and_then(|parent| Gd::<Node>::try_from_instance_id(parent).ok())
                .is_some_and(|parent| parent.is_inside_tree());
            if let Some(id) = entity.id.get().filter(|_| !went_alone || !entity.spawned.get()) {
                let mirror = &mut *self.mirror.borrow_mut();
                mirror.waiting.extend(mirror.records.get(&id).map(|record| (record.serial, id)));
            }
            self.announce_despawn(entity);
            self.release(entity);
        }
        let waiting = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.frames += 1;
            // A plain parent gives no notice when it enters the tree, so there is a regular search.
            let few = mirror.waiting.len() + mirror.removals.awaited.len() < 64;
            if !std::mem::take(&mut mirror.tree_changed) && !few && !mirror.frames.is_multiple_of(8)
            {
                return;
            }
            mirror.waiting.clone()
        };
        self.retry_removals();
        waiting.into_iter().for_each(|(serial, id)| self.try_waiting(serial, id));
    }

    /// A call may name an object that has been waiting for a node that is now there.
    pub(super) fn entity_or_waiting(&self, id: NetId) -> Option<Rc<Entity>> {
        self.entity_of(id).or_else(|| {
            self.retry_now();
            self.entity_of(id)
        })
    }

    pub(super) fn retry_now(&self) {
        self.mirror.borrow_mut().tree_changed = true;
        let outer = std::mem::replace(&mut self.mirror.borrow_mut().is_urged, true);
        self.retry_waiting();
        self.mirror.borrow_mut().is_urged = outer;
    }

    /// `None` if it is not there yet, or may be readying its children and so takes no new one.
    fn parent_for(&self, record: &Record) -> Option<Gd<Node>> {
        let is_urged = self.mirror.borrow().is_urged;
        self.find_place(&record.parent).filter(|parent| !is_urged || parent.is_node_ready())
    }

    fn try_waiting(&self, serial: u64, id: NetId) {
        let record = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.waiting.remove(&serial).and_then(|_| mirror.records.get(&id).cloned())
        };
        let Some(record) = record else {
            return;
        };
        self.mirror.borrow_mut().arriving += 1;
        let era = self.era.get();
        // Its parent's spawn comes before its own, unless this one is out of its turn.
        if let Some(base) = record.parent.base.filter(|&base| self.entity_of(base).is_none()) {
            self.hasten_spawn(base);
        }
        let settled = !self.is_loading_scene()
            && match &record.origin {
                Origin::Spawned { .. } => self.make_node(id, &record),
                Origin::Placed { home } => self.find_node(id, &record, home.as_ref()),
            };
        if self.era.get() != era {
            return;
        }
        {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.arriving -= 1;
            if !settled {
                mirror.waiting.insert(serial, id);
                if mirror.arriving > 0 {
                    mirror.hastened.push((serial, id));
                }
                return;
            }
        }
        if let Some(entity) = self.entity_of(id) {
            self.put_in_order(&entity, &record.order);
            self.announce_synchronizers(&entity);
            self.update_synchronizers(&entity, tandem_core::PeerId(0));
            self.renew_references(id);
            if entity.spawned.get() {
                self.announce_spawn(&entity);
            }
        }
    }

    /// Returns false if the node is not there yet.
    fn find_node(&self, id: NetId, record: &Record, home: Option<&(Place, String)>) -> bool {
        let find = |parent: &Place, name: &str| {
            self.entity(&self.find_place(&join(parent, name))?)
                .filter(|entity| entity.phase.get() == Phase::Inert)
        };
        let at_home = home.and_then(|(parent, name)| find(parent, name));
        let Some(entity) = at_home.clone().or_else(|| find(&record.parent, &record.name)) else {
            return false;
        };
        if at_home.is_some() && self.parent_for(record).is_none() {
            return false;
        }
        self.mirror.borrow_mut().records.entry(id).and_modify(|record| record.was_found = true);
        entity.spawned.set(false);
        let owner = entity.owner.get();
        // A node without an id would be forgotten as it left its parent.
        self.bind(&entity, id);
        if at_home.is_some() {
            self.move_node(&entity, &record.parent, &record.name, false);
        }
        self.take_state(&entity);
        if self.mirror.borrow().is_urged && self.mirror.borrow().arriving == 1 {
            entity.first_values.borrow_mut().is_arriving = true;
            self.mirror.borrow_mut().unready.push(entity.clone());
        }
        if entity.owner.get() != owner && entity.present.get() {
            self.announce_owner(&entity);
        }
        true
    }

    /// Returns false if the parent is not there yet.
    fn make_node(&self, id: NetId, record: &Record) -> bool {
        let Origin::Spawned { properties, cause } = &record.origin else {
            return false;
        };
        let path = self.client(|client| Some(client.replica(id)?.kind().scene.clone())).flatten();
        let Some(path) = path.filter(|_| is_node_name(&record.name)) else {
            return true;
        };
        let Some(mut parent) =
            self.parent_for(record).filter(|_| self.mirror.borrow().arriving <= MOST_ARRIVING)
        else {
            let is_coming = record.parent.base.is_some_and(|base| self.entity_of(base).is_some());
            if self.mirror.borrow().arriving > 1
                && (is_coming || self.find_place(&record.parent).is_some())
            {
                self.instantiate(id, &path);
            }
            return false;
        };
        let namesake = descend(parent.clone(), &record.name).and_then(|node| self.entity(&node));
        let earlier = namesake.filter(|entity| {
            entity.phase.get() == Phase::Inert
                && self.mirror.borrow().predates.contains(&entity.key)
                && entity.node.get_scene_file_path() == path.as_str()
        });
        let earlier = || earlier.or_else(|| self.claim_predicted(cause.as_ref()?, &path));
        if let Some(entity) = self.entity_of(id).is_none().then(earlier).flatten() {
            // A projectile that has already hit something here is not brought back.
            if !entity.present.get() {
                return true;
            }
            entity.spawned.set(true);
            let drawn_at = entity.spatial().map(|spatial| spatial.position());
            self.bind(&entity, id);
            self.move_node(&entity, &record.parent, &record.name, false);
            self.take_state(&entity);
            cause.and(drawn_at).inspect(|&position| self.blend_from(&entity, position));
            return true;
        }

        let Some(entity) = self.instantiate(id, &path) else {
            return true;
        };
        let mut node = entity.node.clone();
        node.set_name(&record.name);
        self.bind(&entity, id);
        self.receive_first_values(&entity, properties);
        self.prepare_arrival(&entity);
        if !parent.is_instance_valid() || entity.id.get().is_none() || !entity.is_alive() {
            self.unbind(&entity);
            entity.is_alive().then(|| node.free());
            return true;
        }
        make_room(&parent, &record.name, &node);
        parent.add_child(&node);
        true
    }

    /// The object's node, outside the tree and with nothing but its id.
    fn instantiate(&self, id: NetId, path: &str) -> Option<Rc<Entity>> {
        if let Some(known) = self.entity_of(id) {
            return Some(known).filter(|known| known.is_alive());
        }
        let node = self.load_spawnable(path)?.instantiate()?;
        let entity =
            child_of_class::<TandemReplica>(&node).and_then(|replica| self.adopt(&node, &replica));
        let Some(entity) = entity.filter(|entity| self.identify(entity, id)) else {
            node.free();
            return None;
        };
        entity.spawned.set(true);
        Some(entity)
    }

    /// Gives the node the object's id and owner. Returns false if either is gone.
    fn identify(&self, entity: &Rc<Entity>, id: NetId) -> bool {
        let found =
            self.client(|client| client.replica(id).map(|replica| (replica.index, replica.owner)));
        let Some((index, owner)) = found.flatten().filter(|_| entity.is_alive()) else {
            return false;
        };
        self.registry.borrow_mut().assign(entity, id, index);
        entity.phase.set(Phase::Live);
        entity.owner.set(owner);
        true
    }

    /// Ties the node to the object, but sets none of its state.
    fn bind(&self, entity: &Rc<Entity>, id: NetId) {
        let layout = self.client(|client| {
            let (replica, mut mirror) = (client.replica(id)?, self.mirror.borrow_mut());
            let layout = mirror.layouts.entry(replica.kind_number());
            Some(layout.or_insert_with(|| Rc::new(replica.layout().clone())).clone())
        });
        let Some(layout) = layout.flatten().filter(|_| self.identify(entity, id)) else {
            return;
        };
        let mut settings = Settings::read(&entity.replica, &entity.node);
        if layout.values.iter().any(|field| field.scope == Scope::Spawn) {
            settings.spawn_only = self.spawn_properties(entity);
        }
        let binding = Binding::new(layout, &settings, &entity.node);
        let problems = binding.mismatches(&settings, &entity.node);
        problems.iter().for_each(|problem| self.complain(&entity.node, problem));
        entity.binding.replace(Some(Rc::new(binding)));
        self.update_authority(entity);
    }

    /// Has every value set again, the next time that any is.
    pub(super) fn restart_values(&self, entity: &Entity) {
        self.client(|client| {
            client.visit(entity.id.get()?, |replica, drawing| {
                replica.restart_values(drawing.released)
            })
        });
    }

    /// Gives a node that is already running the whole of its object's state.
    fn take_state(&self, entity: &Rc<Entity>) {
        self.restart_values(entity);
        self.present_now(entity, Stage::Running);
        if entity.present.get() {
            entity.node.clone().reset_physics_interpolation();
        }
    }

    /// Takes the object's node away from it, and from all that name it.
    pub(super) fn release(&self, entity: &Rc<Entity>) {
        let id = entity.id.get();
        self.unbind(entity);
        id.inspect(|&id| self.renew_references(id));
    }

    /// Returns false if the parent is not there.
    pub(super) fn move_node(
        &self,
        entity: &Entity,
        parent: &Place,
        name: &str,
        stays_put: bool,
    ) -> bool {
        self.find_place(parent).is_some_and(|parent| put_under(entity, &parent, name, stays_put))
    }

    pub(super) fn on_moved(&self, id: NetId, parent: Place, name: String, order: Order) {
        if let Some(record) = self.mirror.borrow_mut().records.get_mut(&id) {
            record.order = order.clone();
            let old = (
                std::mem::replace(&mut record.parent, parent.clone()),
                std::mem::replace(&mut record.name, name.clone()),
            );
            if let Origin::Placed { home: home @ None } = &mut record.origin {
                *home = Some(old);
            }
        }
        if let Some(entity) = self.entity_of(id) {
            // The server has only an earlier pose of what this client simulates.
            let is_simulated = self.simulates(&entity);
            if !self.move_node(&entity, &parent, &name, is_simulated) {
                self.complain(
                    &entity.node,
                    &format!(
                        "the server moved it under \"{}\", which this side does not have.",
                        parent.path
                    ),
                );
            }
            self.put_in_order(&entity, &order);
            self.restart_prediction(&entity);
            if is_simulated {
                self.teleport(&entity);
                self.take_writes(&entity);
            } else {
                self.present_now(&entity, Stage::Running);
            }
        }
    }

    pub(super) fn on_ordered(&self, id: NetId, order: Order) {
        self.entity_of(id).inspect(|entity| self.put_in_order(entity, &order));
        self.mirror.borrow_mut().records.entry(id).and_modify(|record| record.order = order);
    }
}

/// The server's names win over those of nodes that this side made for itself.
fn make_room(parent: &Gd<Node>, name: &str, node: &Gd<Node>) {
    if let Some(mut other) = parent.get_node_or_null(name).filter(|other| other != node) {
        let renamed = format!("{name}_local_{}", other.instance_id().to_i64().unsigned_abs());
        other.set_name(&renamed);
    }
}
