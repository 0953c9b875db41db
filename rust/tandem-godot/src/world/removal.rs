//! A client's nodes go when the server's objects do, or leave its view.

use std::rc::Rc;

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::wire::{Origin, Place, Presence};

use super::assign::Stage;
use super::entity::Phase;
use super::mirror::{Record, put_under};
use super::places::join;
use super::{Entity, World};

/// The nodes of a level that the server has taken out or freed.
#[derive(Default)]
pub struct Removals {
    /// Those that have not been found here yet.
    pub awaited: Vec<(Place, Presence)>,
    /// The level node that was last despawned, if the game had removed it here already.
    already_gone: Option<Place>,
    /// Those that may return, by parent and name. `None` is one that the game has taken out itself.
    kept: AHashMap<(InstanceId, String), Option<Kept>>,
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

impl World {
    pub(super) fn on_despawned(&self, id: NetId) {
        if let Some(entity) = self.entity_of(id).filter(|entity| entity.present.get()) {
            if self.simulates(&entity) {
                self.take_writes(&entity);
            } else {
                self.present_now(&entity, Stage::Running);
            }
        }
        let record = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.simulated.retain(|entity| entity.id.get().is_some_and(|other| other != id));
            mirror.removals.awaited.retain(|(place, _)| place.base != Some(id));
            mirror.records.remove(&id).inspect(|record| _ = mirror.waiting.remove(&record.serial))
        };
        let entity = self.entity_of(id);
        let is_gone = |record: &&Record| {
            record.was_found
                && entity.as_ref().is_none_or(|entity| !entity.present.get())
                && self.find_place(&record.parent).is_some()
        };
        let gone = record.as_ref().filter(is_gone).map(|record| join(&record.parent, &record.name));
        self.mirror.borrow_mut().removals.already_gone = gone;
        let Some(entity) = entity else {
            return;
        };
        if entity.spawned.get() {
            return self.free_node(&entity);
        }
        record.inspect(|record| self.bring_home(&entity, record));
        // It stays frozen: out of view it must not start to fall.
        let was_remote = entity.remote.replace(false);
        self.unbind(&entity);
        entity.remote.set(was_remote);
        self.renew_references(id);
    }

    /// A level's node is put back, so that it outlives the object that carried it off.
    fn bring_home(&self, entity: &Entity, record: &Record) {
        if let Origin::Placed { home: Some((parent, name)) } = &record.origin {
            self.move_node(entity, parent, name, false);
        }
    }

    /// As the connection ends, which a script may cause at a moment when no node can be moved.
    pub(super) fn bring_all_home(&self) {
        let mut records: Vec<_> = self.mirror.borrow().records.clone().into_iter().collect();
        records.sort_by_key(|(_, record)| record.serial);
        for (id, record) in records {
            if let Origin::Placed { home: Some((parent, name)) } = record.origin
                && let Some((entity, parent)) = self.entity_of(id).zip(self.find_place(&parent))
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
        Some((self.find_place(&Place { base: place.base, path: path.into() })?, name.into()))
    }

    pub(super) fn on_presence(&self, place: Place, presence: Presence) {
        let home = self.home_of(&place);
        let key = home.as_ref().map(|(parent, name)| (parent.instance_id(), name.clone()));
        let (kept, is_gone) = {
            let removals = &mut self.mirror.borrow_mut().removals;
            removals.awaited.retain(|(other, _)| *other != place);
            // Waiting for that one would remove the next node that the game makes at its path.
            let is_gone = removals.already_gone.take().as_ref() == Some(&place);
            (key.as_ref().and_then(|key| removals.kept.remove(key)), is_gone)
        };
        match (presence, kept.or(is_gone.then_some(None)), home.zip(key)) {
            (Presence::InTree, Some(Some(kept)), Some(((mut parent, name), _))) => {
                if let Some(node) = kept.orphan().filter(|_| !parent.has_node(name.as_str())) {
                    parent.add_child(&node);
                }
            }
            (Presence::TakenOut, Some(kept), Some((_, key))) => {
                self.mirror.borrow_mut().removals.kept.insert(key, kept);
            }
            (Presence::TakenOut | Presence::Freed, None, _) => {
                self.remove_when_found(place, presence)
            }
            _ => {}
        }
    }

    pub(super) fn retry_removals(&self) {
        let awaited = {
            let removals = &mut self.mirror.borrow_mut().removals;
            removals.kept.retain(|(parent, _), _| parent.lookup_validity());
            std::mem::take(&mut removals.awaited)
        };
        awaited.into_iter().for_each(|(place, presence)| self.remove_when_found(place, presence));
    }

    fn remove_when_found(&self, place: Place, presence: Presence) {
        let node =
            self.find_place(&place).filter(|_| !self.is_loading_scene() && !place.path.is_empty());
        let entity = node.and_then(|node| self.entity(&node));
        let Some((entity, (mut parent, name))) =
            entity.filter(|entity| entity.phase.get() == Phase::Inert).zip(self.home_of(&place))
        else {
            return self.mirror.borrow_mut().removals.awaited.push((place, presence));
        };
        entity.announced.set(true);
        if presence == Presence::Freed {
            return self.free_node(&entity);
        }
        self.announce_despawn(&entity);
        if entity.present.get() && parent.is_instance_valid() {
            let key = (parent.instance_id(), name);
            self.mirror.borrow_mut().removals.kept.insert(key, Some(Kept(entity.key)));
            parent.remove_child(&entity.node);
        }
    }

    pub(super) fn forget_awaited_removals(&self) {
        self.mirror.borrow_mut().removals.awaited.clear();
    }

    /// Takes it out of the tree at once, so that its name is free.
    pub(super) fn free_node(&self, entity: &Rc<Entity>) {
        self.announce_despawn(entity);
        entity.phase.set(Phase::Dead);
        self.release(entity);
        if entity.is_alive() {
            let mut node = entity.node.clone();
            node.queue_free();
            node.get_parent().inspect(|parent| parent.clone().remove_child(&node));
        }
    }
}
