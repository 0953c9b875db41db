//! A client's nodes go when the server's objects do, or leave its view.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::wire::{Origin, Place};

use super::entity::Phase;
use super::mirror::{Record, put_under};
use super::places::join;
use super::{Entity, World};

impl World {
    pub(super) fn on_despawned(&self, id: NetId) {
        let record = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.simulated.retain(|entity| entity.id.get().is_some_and(|other| other != id));
            mirror.doomed.retain(|place| place.base != Some(id));
            mirror.records.remove(&id).inspect(|record| _ = mirror.waiting.remove(&record.serial))
        };
        let entity = self.entity_of(id);
        let is_gone = |record: &&Record| {
            record.was_found
                && entity.as_ref().is_none_or(|entity| !entity.is_alive())
                && self.find_place(&record.parent).is_some()
        };
        let gone = record.as_ref().filter(is_gone).map(|record| join(&record.parent, &record.name));
        self.mirror.borrow_mut().already_gone = gone;
        let Some(entity) = entity else {
            return;
        };
        if entity.spawned.get() {
            return self.free_node(&entity);
        }
        record.inspect(|record| self.bring_home(&entity, record));
        // It stays frozen: out of view it must not start to fall.
        entity.remote.set(false);
        self.unbind(&entity);
        entity.remote.set(true);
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

    pub(super) fn on_removed(&self, place: Place, removed: bool) {
        self.mirror.borrow_mut().doomed.retain(|doomed| *doomed != place);
        // Waiting for that one would free the next node that the game makes at its path.
        let is_gone = self.mirror.borrow_mut().already_gone.take().as_ref() == Some(&place);
        if removed && !is_gone {
            self.remove_when_found(place);
        }
    }

    pub(super) fn remove_when_found(&self, place: Place) {
        let node =
            self.find_place(&place).filter(|_| !self.is_loading_scene() && !place.path.is_empty());
        match node
            .and_then(|node| self.entity(&node))
            .filter(|entity| entity.phase.get() == Phase::Inert)
        {
            Some(entity) => {
                entity.announced.set(true);
                self.free_node(&entity);
            }
            None => self.mirror.borrow_mut().doomed.push(place),
        }
    }

    pub(super) fn forget_doomed(&self) {
        self.mirror.borrow_mut().doomed.clear();
    }

    /// Takes it out of the tree at once, so that its name is free.
    pub(super) fn free_node(&self, entity: &Rc<Entity>) {
        self.announce_despawn(entity);
        entity.phase.set(Phase::Dead);
        self.unbind(entity);
        if entity.is_alive() {
            let mut node = entity.node.clone();
            node.queue_free();
            node.get_parent().inspect(|parent| parent.clone().remove_child(&node));
        }
    }
}
