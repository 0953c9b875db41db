//! A client's nodes go when the server's objects do, or leave its view.

use std::rc::Rc;

use tandem_core::NetId;
use tandem_core::wire::{Origin, Place};

use super::entity::Phase;
use super::mirror::Record;
use super::{Entity, World};

impl World {
    pub(super) fn on_despawned(&self, id: NetId) {
        let record = {
            let mirror = &mut *self.mirror.borrow_mut();
            mirror.simulated.retain(|entity| entity.id.get().is_some_and(|other| other != id));
            mirror.doomed.retain(|place| place.base != Some(id));
            mirror.records.remove(&id).inspect(|record| _ = mirror.waiting.remove(&record.serial))
        };
        let Some(entity) = self.entity_of(id) else {
            return;
        };
        if entity.spawned.get() {
            return self.free_node(&entity);
        }
        // A level's node is put back, so that it outlives the object that carried it off.
        if let Some(Record { origin: Origin::Placed { home: Some((parent, name)) }, .. }) = record {
            self.move_node(&entity, &parent, &name);
        }
        // It stays frozen: out of view it must not start to fall.
        entity.remote.set(false);
        self.unbind(&entity);
        entity.remote.set(true);
    }

    pub(super) fn on_removed(&self, place: Place, removed: bool) {
        self.mirror.borrow_mut().doomed.retain(|doomed| *doomed != place);
        let node = self
            .find_place(&place)
            .filter(|_| removed && !self.is_loading_scene() && !place.path.is_empty());
        match node
            .and_then(|node| self.entity(&node))
            .filter(|entity| entity.phase.get() == Phase::Inert)
        {
            Some(entity) => {
                entity.announced.set(true);
                self.free_node(&entity);
            }
            None if removed => self.mirror.borrow_mut().doomed.push(place),
            None => {}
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
