//! A client's nodes go when the server's objects do, or leave its view.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::clock::Timing;
use tandem_core::wire::{Origin, Place, Presence};
use tandem_core::{NetId, Tick};

use super::objects::{Objects, Record, put_under};
use crate::world::Shared;
use crate::world::branch::{Branch, join};
use crate::world::entity::{Entity, Phase};
use crate::world::registry::Registry;
use crate::world::signals::Signals;

/// How long the server has to take a node over. Nothing marks the end of a client's first objects.
/// One that comes later is merely made anew.
const GRACE_SECONDS: f32 = 2.0;

pub struct Removals {
    registry: Rc<Registry>,
    branch: Rc<Branch>,
    signals: Rc<Signals>,
    objects: Rc<Objects>,
    /// The level nodes that the server has taken out or freed, and that have not been found here yet.
    awaited: RefCell<BTreeMap<Place, Presence>>,
    /// The level node that was last despawned, if the game had removed it here already.
    already_gone: Cell<Option<Place>>,
    /// Those that may return, by parent and name. `None` is one that the game has taken out itself.
    kept: RefCell<AHashMap<InstanceId, AHashMap<String, Option<Kept>>>>,
    /// What this game spawned while it was its own server, and the first tick of the real one's.
    unclaimed: RefCell<Vec<Rc<Entity>>>,
    first_tick: Cell<Option<Tick>>,
}

/// A node outside the tree, which nothing else would free.
struct Kept(InstanceId);

impl Kept {
    fn orphan(&self) -> Option<Gd<Node>> {
        Gd::<Node>::try_from_instance_id(self.0).ok().filter(|node| node.get_parent().is_none())
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        match self.orphan() {
            Some(mut node) if crate::engine::scene_tree().is_some() => node.queue_free(),
            Some(node) => node.free(),
            None => {}
        }
    }
}

impl Removals {
    pub fn new(shared: &Shared, objects: Rc<Objects>) -> Self {
        Self {
            objects,
            registry: shared.registry.clone(),
            branch: shared.branch.clone(),
            signals: shared.signals.clone(),
            awaited: RefCell::default(),
            already_gone: Cell::default(),
            kept: RefCell::default(),
            unclaimed: RefCell::default(),
            first_tick: Cell::default(),
        }
    }

    pub fn close(&self) {
        self.forget_awaited();
        self.kept.take();
    }

    pub fn awaited(&self) -> usize {
        self.awaited.borrow().len()
    }

    pub fn forget_awaited(&self) {
        self.awaited.take();
    }

    pub fn on_despawned(&self, id: NetId) {
        let next = NetId { generation: id.generation.saturating_add(1), ..id };
        let [inside, beyond] = [id, next].map(|id| Place { base: Some(id), path: String::new() });
        self.awaited.borrow_mut().extract_if(inside..beyond, |_, _| true).for_each(drop);
        let (record, entity) = (self.objects.forget(id), self.objects.entity_of(id));
        let is_gone = |record: &&Record| {
            record.was_found
                && entity.as_ref().is_none_or(|entity| !entity.present.get())
                && self.branch.find_place(&record.parent).is_some()
        };
        self.already_gone.set(record.as_ref().filter(is_gone).map(|it| join(&it.parent, &it.name)));
        let Some(entity) = entity else {
            return;
        };
        if entity.spawned.get() {
            return self.free_node(&entity);
        }
        // A level's node is put back, so that it outlives the object that carried it off.
        if let Some(Origin::Placed { home: Some((parent, name)) }) = record.map(|it| it.origin) {
            self.objects.move_node(&entity, &parent, &name, false);
        }
        self.objects.release_frozen(&entity, id);
    }

    /// As the connection ends, which a script may cause at a moment when no node can be moved.
    pub fn bring_all_home(&self) {
        let mut records: Vec<_> = self.objects.records.borrow().clone().into_iter().collect();
        records.sort_by_key(|(_, record)| record.serial);
        for (id, record) in records {
            if let Origin::Placed { home: Some((parent, name)) } = record.origin
                && let Some((entity, parent)) =
                    self.objects.entity_of(id).zip(self.branch.find_place(&parent))
            {
                let put_back = move |_: &[&Variant]| {
                    if parent.is_instance_valid() {
                        put_under(&entity, &parent, &name, false);
                    }
                };
                Callable::from_fn("tandem_bring_home", put_back).call_deferred(&[]);
            }
        }
    }

    /// The parent and name of a level's node.
    fn home_of(&self, place: &Place) -> Option<(Gd<Node>, String)> {
        let (path, name) = place.path.rsplit_once('/').unwrap_or(("", &place.path));
        Some((self.branch.find_place(&Place { base: place.base, path: path.into() })?, name.into()))
    }

    pub fn on_presence(&self, place: Place, presence: Presence) {
        if presence == Presence::Freed && place.base.is_some() {
            self.objects.disown(&place);
        }
        let home = self.home_of(&place);
        let key = home.as_ref().map(|(parent, name)| (parent.instance_id(), name.clone()));
        self.awaited.borrow_mut().remove(&place);
        // Waiting for that one would remove the next node that the game makes at its path.
        let is_gone = self.already_gone.take().as_ref() == Some(&place);
        let kept = key
            .as_ref()
            .and_then(|(parent, name)| self.kept.borrow_mut().get_mut(parent)?.remove(name));
        match (presence, kept.or(is_gone.then_some(None)), home.zip(key)) {
            (Presence::InTree, Some(Some(kept)), Some(((mut parent, name), _))) => {
                if let Some(node) = kept.orphan()
                    && !parent.has_node(name.as_str())
                {
                    parent.add_child(&node);
                }
            }
            (Presence::TakenOut, Some(kept), Some((_, (parent, name)))) => {
                self.kept.borrow_mut().entry(parent).or_default().insert(name, kept);
            }
            (Presence::TakenOut | Presence::Freed, None, _) => {
                self.remove_when_found(place, presence)
            }
            _ => {}
        }
    }

    pub fn retry(&self) {
        self.kept.borrow_mut().retain(|parent, kept| !kept.is_empty() && parent.lookup_validity());
        self.awaited
            .take()
            .into_iter()
            // What is inside a node has to go first.
            .rev()
            .for_each(|(place, presence)| self.remove_when_found(place, presence));
    }

    fn remove_when_found(&self, place: Place, presence: Presence) {
        let node = if self.branch.is_loading() || place.path.is_empty() {
            None
        } else {
            self.branch.find_place(&place)
        };
        let entity = node.and_then(|node| self.registry.of(&node));
        let Some((entity, (mut parent, name))) =
            entity.filter(|entity| entity.phase.get() == Phase::Inert).zip(self.home_of(&place))
        else {
            self.awaited.borrow_mut().insert(place, presence);
            return;
        };
        entity.announced.set(true);
        if presence == Presence::Freed {
            return self.free_node(&entity);
        }
        self.signals.despawned(&entity);
        if entity.present.get() && parent.is_instance_valid() {
            let kept = Some(Kept(entity.key));
            self.kept.borrow_mut().entry(parent.instance_id()).or_default().insert(name, kept);
            parent.remove_child(&entity.node);
        }
    }

    /// Takes it out of the tree at once, so that its name is free.
    fn free_node(&self, entity: &Rc<Entity>) {
        self.signals.despawned(entity);
        entity.phase.set(Phase::Dead);
        self.objects.release(entity);
        if entity.is_alive() {
            let mut node = entity.node.clone();
            node.queue_free();
            if let Some(mut parent) = node.get_parent() {
                parent.remove_child(&node);
            }
        }
    }

    pub fn await_claim(&self, entity: &Rc<Entity>) {
        self.unclaimed.borrow_mut().push(entity.clone());
    }

    /// Frees what this game had spawned, if the server has not taken it over by the tick `now`.
    pub fn free_unclaimed(&self, now: Tick, timing: &Timing) {
        if now == 0 || self.unclaimed.borrow().is_empty() {
            return;
        }
        let first = self.first_tick.get().unwrap_or(now);
        self.first_tick.set(Some(first));
        if now.saturating_sub(first) < timing.ticks(GRACE_SECONDS) {
            return;
        }
        for entity in self.unclaimed.take() {
            if !self.objects.is_closed()
                && entity.present.get()
                && entity.phase.get() == Phase::Inert
                && (entity.spawned.get() || self.branch.is_spawned(&entity))
                && self.registry.family(&entity.node).iter().all(|inner| inner.id.get().is_none())
            {
                self.free_node(&entity);
            }
        }
    }
}
