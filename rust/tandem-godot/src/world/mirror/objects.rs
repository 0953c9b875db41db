//! Makes or finds the node of each of the server's objects.
//!
//! An object whose node or parent is not there yet waits, with its state kept up to date by the
//! core, and is tried again each frame. So the order in which the two sides load does not matter.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use godot::prelude::*;
use tandem_core::client::{Client, Event, Spawned};
use tandem_core::siblings::Order;
use tandem_core::state::{Layout, Scope};
use tandem_core::wire::{Origin, Place};
use tandem_core::{NetId, PeerId};

use super::first_values;
use super::order::Siblings;
use super::perform::Presenter;
use super::prediction::Prediction;
use super::reports::Reporter;
use crate::engine::count_children;
use crate::engine::scenes::Spawnable;
use crate::world::Shared;
use crate::world::branch::{Branch, descend, find_node, is_node_name, join};
use crate::world::entity::{Entity, Phase};
use crate::world::nodes::replica_of;
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::signals::Signals;
use crate::world::state::arrival;
use crate::world::state::assign::Stage;
use crate::world::state::binding::Binding;
use crate::world::state::describe::Settings;
use crate::world::synchronizers::Synchronizers;

/// Nodes that each name the next are brought into the tree ahead of their turn only this deep. The
/// next is made and can be looked up, and enters the tree in its turn.
const MOST_ARRIVING: u32 = 8;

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

impl Record {
    /// Where a level's node was, if it has been moved.
    fn home(&self) -> Option<Place> {
        let Origin::Placed { home: Some((parent, name)) } = &self.origin else { return None };
        Some(join(parent, name))
    }
}

pub struct Objects {
    client: Rc<Core<Client>>,
    registry: Rc<Registry>,
    branch: Rc<Branch>,
    synchronizers: Rc<Synchronizers>,
    signals: Rc<Signals>,
    presenter: Rc<Presenter>,
    reporter: Rc<Reporter>,
    prediction: Rc<Prediction>,
    siblings: Siblings,
    spawnable: Spawnable,
    layouts: RefCell<AHashMap<u32, Rc<Layout>>>,
    pub records: RefCell<AHashMap<NetId, Record>>,
    /// The level nodes that have been moved, by where they were.
    away: RefCell<BTreeSet<(Place, NetId)>>,
    /// The node that has just been made, if it is its parent's last child.
    added_last: Cell<Option<InstanceId>>,
    /// Those without a node, by serial.
    waiting: RefCell<BTreeMap<u64, NetId>>,
    serial: Cell<u64>,
    frames: Cell<u32>,
    /// A replica has entered the tree, so something that waits may now be found.
    pub tree_changed: Cell<bool>,
    /// How many nodes are being given their first state, each for the one before.
    arriving: Cell<u32>,
    /// Those that could not enter the tree meanwhile.
    hastened: RefCell<Vec<(u64, NetId)>>,
    /// A script is asking, perhaps from inside a `_ready`.
    is_urged: Cell<bool>,
    /// Nodes that were bound from inside a `_ready`, which may go on to overwrite their state.
    unready: RefCell<Vec<Rc<Entity>>>,
    /// Entities that left the tree by the game's doing, each with its parent at the time.
    departed: RefCell<Vec<(Rc<Entity>, Option<InstanceId>)>>,
    /// Nodes from before connecting.
    inherited: RefCell<AHashSet<InstanceId>>,
}

impl Objects {
    pub fn new(
        shared: &Shared,
        client: Rc<Core<Client>>,
        presenter: Rc<Presenter>,
        reporter: Rc<Reporter>,
        prediction: Rc<Prediction>,
    ) -> Self {
        Self {
            client,
            presenter,
            reporter,
            prediction,
            registry: shared.registry.clone(),
            branch: shared.branch.clone(),
            synchronizers: shared.synchronizers.clone(),
            signals: shared.signals.clone(),
            siblings: Siblings::default(),
            spawnable: Spawnable::default(),
            layouts: RefCell::default(),
            records: RefCell::default(),
            away: RefCell::default(),
            added_last: Cell::default(),
            waiting: RefCell::default(),
            serial: Cell::default(),
            frames: Cell::default(),
            tree_changed: Cell::default(),
            arriving: Cell::default(),
            hastened: RefCell::default(),
            is_urged: Cell::default(),
            unready: RefCell::default(),
            departed: RefCell::default(),
            inherited: RefCell::default(),
        }
    }

    pub fn close(&self) {
        self.records.take();
    }

    /// `None` once a script has ended the connection, after which any id is another side's.
    pub fn entity_of(&self, id: NetId) -> Option<Rc<Entity>> {
        if self.client.is_closed() { None } else { self.registry.of_id(id) }
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Whether the object is inside another.
    pub fn is_nested(&self, id: NetId) -> bool {
        self.records.borrow().get(&id).is_some_and(|record| record.parent.base.is_some())
    }

    pub fn inherit(&self, entity: &Entity) {
        self.inherited.borrow_mut().insert(entity.key);
        self.tree_changed.set(true);
    }

    pub fn on_spawned(&self, id: NetId, Spawned { parent, name, order, origin }: Spawned) {
        let serial = self.serial.replace(self.serial.get() + 1);
        let record = Record { parent, name, order, origin, serial, was_found: false };
        self.away.borrow_mut().extend(record.home().map(|home| (home, id)));
        self.records.borrow_mut().insert(id, record);
        self.waiting.borrow_mut().insert(serial, id);
        self.try_waiting(serial, id);
    }

    pub fn forget(&self, id: NetId) -> Option<Record> {
        let record = self.records.borrow_mut().remove(&id)?;
        self.waiting.borrow_mut().remove(&record.serial);
        if let Some(home) = record.home() {
            self.away.borrow_mut().remove(&(home, id));
        }
        Some(record)
    }

    /// A node that was moved away from `place` is a spawned one from now on.
    pub fn disown(&self, place: &Place) {
        let [first, last] =
            [0, u32::MAX].map(|it| (place.clone(), NetId { index: it, generation: it }));
        for (_, id) in
            self.away.borrow_mut().extract_if(first..=last, |(_, id)| self.entity_of(*id).is_some())
        {
            if let Some((record, entity)) =
                self.records.borrow_mut().get_mut(&id).zip(self.entity_of(id))
            {
                record.origin = Origin::Placed { home: None };
                entity.spawned.set(true);
                entity.announced.set(true);
            }
        }
    }

    pub fn urge(&self, action: impl FnOnce()) {
        let outer = self.is_urged.replace(true);
        action();
        self.is_urged.set(outer);
    }

    /// A node that is arriving has looked up an object that the server made later in the same tick.
    pub fn hasten(&self, id: NetId) -> Option<Rc<Entity>> {
        if self.arriving.get() == 0 {
            return None;
        }
        let spawn = self.client.get().take_spawn(id);
        if let Some(Event::Spawned(id, spawned)) = spawn {
            self.urge(|| self.on_spawned(id, spawned));
        }
        self.entity_of(id)
    }

    pub fn retry_hastened(&self) {
        self.hastened.take().into_iter().for_each(|(serial, id)| self.try_waiting(serial, id));
    }

    pub fn finish_unready(&self) {
        for entity in self.unready.take() {
            arrival::finish(&entity, self.applier());
        }
    }

    /// What sets a new node's whole state, at each stage of its arrival.
    fn applier(&self) -> impl Fn(&Rc<Entity>, Stage) + Clone + 'static {
        let presenter = self.presenter.clone();
        move |entity, stage| presenter.present_now(entity, stage)
    }

    pub fn note_departure(&self, entity: &Rc<Entity>) {
        let parent = entity.node.get_parent().map(|parent| parent.instance_id());
        self.departed.borrow_mut().push((entity.clone(), parent));
    }

    pub fn release_departed(&self) {
        for (entity, parent) in
            self.departed.take().iter().filter(|(entity, _)| !entity.present.get())
        {
            // A node that the game freed stays gone. One that went with its level comes back with it.
            let went_alone =
                parent.and_then(find_node).is_some_and(|parent| parent.is_inside_tree());
            if !(went_alone && entity.spawned.get())
                && let Some(id) = entity.id.get()
                && let Some(record) = self.records.borrow().get(&id)
            {
                self.waiting.borrow_mut().insert(record.serial, id);
            }
            self.signals.despawned(entity);
            self.release(entity);
        }
    }

    /// A plain parent gives no notice when it enters the tree, so there is a regular search. `others`
    /// is how many more nodes that would look for.
    pub fn is_search_due(&self, others: usize) -> bool {
        self.frames.update(|frames| frames.wrapping_add(1));
        self.tree_changed.take()
            || (1..64).contains(&(self.waiting.borrow().len() + others))
            || self.frames.get().is_multiple_of(8)
    }

    pub fn retry(&self) {
        let waiting = self.waiting.borrow().clone();
        waiting.into_iter().for_each(|(serial, id)| self.try_waiting(serial, id));
    }

    /// `None` if it is not there yet, or may be readying its children and so takes no new one.
    fn parent_for(&self, record: &Record) -> Option<Gd<Node>> {
        self.branch
            .find_place(&record.parent)
            .filter(|parent| !self.is_urged.get() || parent.is_node_ready())
    }

    fn try_waiting(&self, serial: u64, id: NetId) {
        let (Some(_), Some(record)) =
            (self.waiting.borrow_mut().remove(&serial), self.records.borrow().get(&id).cloned())
        else {
            return;
        };
        self.arriving.update(|count| count + 1);
        // Its parent's spawn comes before its own, unless this one is out of its turn.
        if let Some(base) = record.parent.base.filter(|&base| self.entity_of(base).is_none()) {
            self.hasten(base);
        }
        let is_settled = !self.branch.is_loading()
            && match &record.origin {
                Origin::Spawned { .. } => self.make_node(id, &record),
                Origin::Placed { home } => self.find_node(id, &record, home.as_ref()),
            };
        self.arriving.update(|count| count - 1);
        if !is_settled {
            self.waiting.borrow_mut().insert(serial, id);
            if self.arriving.get() > 0 {
                self.hastened.borrow_mut().push((serial, id));
            }
        } else if let Some(entity) = self.entity_of(id) {
            let is_last = self.added_last.take() == Some(entity.key);
            self.siblings.place(&entity, &record.order, is_last, &self.branch);
            self.announce_synchronizers(&entity);
            self.synchronizers.refresh(&entity, PeerId(0));
            self.presenter.renew_references(id);
            if entity.spawned.get() {
                self.signals.spawned(&entity);
            }
        }
    }

    pub fn announce_synchronizers(&self, entity: &Entity) {
        if let Some((id, _)) = self.synchronizers.senders(entity) {
            self.client.get().announce_node(id);
        }
    }

    /// Returns false if the node is not there yet.
    fn find_node(&self, id: NetId, record: &Record, home: Option<&(Place, String)>) -> bool {
        let find = |parent: &Place, name: &str| {
            self.registry
                .of(&self.branch.find_place(&join(parent, name))?)
                .filter(|entity| entity.phase.get() == Phase::Inert)
        };
        let at_home = home.and_then(|(parent, name)| find(parent, name));
        let Some(entity) = at_home.clone().or_else(|| find(&record.parent, &record.name)) else {
            return false;
        };
        if at_home.is_some() && self.parent_for(record).is_none() {
            return false;
        }
        self.records.borrow_mut().entry(id).and_modify(|record| record.was_found = true);
        entity.spawned.set(false);
        let owner = entity.owner.get();
        // A node without an id would be forgotten as it left its parent.
        self.bind(&entity, id);
        if at_home.is_some() {
            self.move_node(&entity, &record.parent, &record.name, false);
        }
        self.take_state(&entity);
        if self.is_urged.get() && self.arriving.get() == 1 {
            entity.first_values.borrow_mut().is_arriving = true;
            self.unready.borrow_mut().push(entity.clone());
        }
        if entity.owner.get() != owner && entity.present.get() {
            self.signals.owner_changed(&entity);
        }
        true
    }

    /// Returns false if the parent is not there yet.
    fn make_node(&self, id: NetId, record: &Record) -> bool {
        let Origin::Spawned { properties, cause } = &record.origin else {
            return false;
        };
        let path = self.client.get().replica(id).map(|replica| replica.kind().scene.clone());
        let (Some(path), true) = (path, is_node_name(&record.name)) else {
            return true;
        };
        let (Some(mut parent), ..=MOST_ARRIVING) = (self.parent_for(record), self.arriving.get())
        else {
            let is_coming = record.parent.base.is_some_and(|base| self.entity_of(base).is_some());
            if self.arriving.get() > 1
                && (is_coming || self.branch.find_place(&record.parent).is_some())
            {
                self.instantiate(id, &path);
            }
            return false;
        };
        let namesake =
            descend(parent.clone(), &record.name).and_then(|node| self.registry.of(&node));
        let earlier = namesake.filter(|entity| {
            entity.phase.get() == Phase::Inert
                && self.inherited.borrow().contains(&entity.key)
                && entity.node.get_scene_file_path() == path.as_str()
        });
        let earlier = || earlier.or_else(|| self.prediction.claim_spawn(cause.as_ref()?, &path));
        if self.entity_of(id).is_none()
            && let Some(entity) = earlier()
        {
            // A projectile that has already hit something here is not brought back.
            if !entity.present.get() {
                return true;
            }
            entity.spawned.set(true);
            let drawn_at = entity.spatial().map(|spatial| spatial.position());
            self.bind(&entity, id);
            self.move_node(&entity, &record.parent, &record.name, false);
            self.take_state(&entity);
            if let Some(position) = cause.and(drawn_at) {
                self.presenter.blend_from(&entity, position);
            }
            return true;
        }

        let Some(entity) = self.instantiate(id, &path) else {
            return true;
        };
        let mut node = entity.node.clone();
        node.set_name(&record.name);
        self.bind(&entity, id);
        first_values::receive(&entity, properties, &self.registry.own_codec());
        self.presenter.referrers.add(&entity);
        arrival::prepare(&entity, self.applier());
        if !parent.is_instance_valid() || entity.id.get().is_none() || !entity.is_alive() {
            self.unbind(&entity);
            if entity.is_alive() {
                node.free();
            }
            return true;
        }
        make_room(&parent, &record.name, &node);
        let count = count_children(&parent);
        parent.add_child(&node);
        // Its scripts may have added others after it.
        let is_last = parent.is_instance_valid() && count_children(&parent) == count + 1;
        self.added_last.set(is_last.then_some(entity.key));
        true
    }

    /// The object's node, outside the tree and with nothing but its id.
    fn instantiate(&self, id: NetId, path: &str) -> Option<Rc<Entity>> {
        if let Some(known) = self.entity_of(id) {
            return Some(known).filter(|known| known.is_alive());
        }
        let node = self.spawnable.load(path)?.instantiate()?;
        let entity = replica_of(&node).and_then(|replica| self.registry.adopt(&node, replica));
        let Some(entity) = entity.filter(|entity| self.identify(entity, id)) else {
            node.free();
            return None;
        };
        entity.spawned.set(true);
        Some(entity)
    }

    /// Gives the node the object's id and owner. Returns false if either is gone.
    fn identify(&self, entity: &Rc<Entity>, id: NetId) -> bool {
        let found = self.client.get().replica(id).map(|replica| (replica.index, replica.owner));
        let (Some((index, owner)), true) = (found, entity.is_alive()) else {
            return false;
        };
        self.registry.assign(entity, id, index);
        entity.phase.set(Phase::Live);
        entity.owner.set(owner);
        true
    }

    /// Ties the node to the object, but sets none of its state.
    fn bind(&self, entity: &Rc<Entity>, id: NetId) {
        let layout = self.client.get().replica(id).map(|replica| {
            let mut layouts = self.layouts.borrow_mut();
            layouts
                .entry(replica.kind_number())
                .or_insert_with(|| Rc::new(replica.layout().clone()))
                .clone()
        });
        let (Some(layout), true) = (layout, self.identify(entity, id)) else {
            return;
        };
        let mut settings = Settings::read(&entity.replica, &entity.node);
        if layout.values.iter().any(|field| field.scope == Scope::Spawn) {
            settings.spawn_only = Synchronizers::properties_to_take(entity);
        }
        let binding = Binding::new(layout, &settings, &entity.node);
        let problems = binding.mismatches(&settings, &entity.node);
        problems.iter().for_each(|problem| entity.complain(problem));
        entity.binding.replace(Some(Rc::new(binding)));
        self.reporter.update_authority(entity);
    }

    /// Gives a node that is already running the whole of its object's state.
    fn take_state(&self, entity: &Rc<Entity>) {
        self.presenter.restart_values(entity);
        self.presenter.present_now(entity, Stage::Running);
        entity.skip_interpolation();
    }

    /// Returns false if the parent is not there.
    pub fn move_node(&self, entity: &Entity, parent: &Place, name: &str, stays_put: bool) -> bool {
        self.branch
            .find_place(parent)
            .is_some_and(|parent| put_under(entity, &parent, name, stays_put))
    }

    pub fn unbind(&self, entity: &Rc<Entity>) {
        self.presenter.referrers.remove(entity);
        self.siblings.remove(entity);
        if !self.is_closed() {
            self.registry.unbind(entity);
        }
    }

    /// Takes the object's node away from it, and from all that name it.
    pub fn release(&self, entity: &Rc<Entity>) {
        let id = entity.id.get();
        self.unbind(entity);
        if let Some(id) = id {
            self.presenter.renew_references(id);
        }
    }

    /// The same for a level's node, which stays frozen: out of view it must not start to fall.
    pub fn release_frozen(&self, entity: &Rc<Entity>, id: NetId) {
        let was_remote = entity.remote.replace(false);
        self.unbind(entity);
        entity.remote.set(was_remote);
        self.presenter.renew_references(id);
    }

    pub fn on_moved(&self, id: NetId, parent: Place, name: String, order: Order) {
        if let Some(record) = self.records.borrow_mut().get_mut(&id) {
            if let Origin::Placed { home: home @ None } = &mut record.origin {
                *home = Some((record.parent.clone(), record.name.clone()));
                self.away.borrow_mut().extend(record.home().map(|home| (home, id)));
            }
            (record.parent, record.name) = (parent.clone(), name.clone());
        }
        let Some(entity) = self.entity_of(id) else {
            return self.on_ordered(id, order);
        };
        // The server has only an earlier pose of what this client simulates.
        let is_simulated = self.reporter.simulates(&entity);
        if !self.move_node(&entity, &parent, &name, is_simulated) {
            entity.complain(&format!(
                "the server moved it under \"{}\", which this side does not have.",
                parent.path
            ));
        }
        self.on_ordered(id, order);
        self.prediction.restart(&entity);
        if is_simulated {
            self.prediction.teleport(&entity);
        }
        self.reporter.show_latest(&entity);
    }

    pub fn on_ordered(&self, id: NetId, order: Order) {
        if let Some(entity) = self.entity_of(id) {
            self.siblings.place(&entity, &order, false, &self.branch);
        }
        self.records.borrow_mut().entry(id).and_modify(|record| record.order = order);
    }
}

/// Returns false if the node cannot go there.
pub fn put_under(entity: &Entity, parent: &Gd<Node>, name: &str, stays_put: bool) -> bool {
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

/// The server's names win over those of nodes that this side made for itself.
fn make_room(parent: &Gd<Node>, name: &str, node: &Gd<Node>) {
    if let Some(mut other) = parent.get_node_or_null(name).filter(|other| other != node) {
        let renamed = format!("{name}_local_{}", other.instance_id().to_i64().unsigned_abs());
        other.set_name(&renamed);
    }
}
