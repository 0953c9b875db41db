//! Objects come, move and go.

use super::viewer::Stage;
use super::{Description, Server};
use crate::NetId;
use crate::state::{Sample, Value};
use crate::wire::messages::Down;
use crate::wire::{Origin, Place};

impl Server {
    /// An id for an object that is still being made. `None` if the world is full.
    pub fn reserve(&mut self) -> Option<NetId> {
        self.objects.reserve()
    }

    /// Adds the object that `id` was reserved for. Clients hear of it at the next
    /// [`Server::publish`]. Its parent's `base` must have been spawned.
    pub fn spawn(
        &mut self,
        id: NetId,
        description: Description,
        lanes: &[i32],
        values: Vec<Value>,
    ) {
        if !self.objects.is_current(id) || self.objects.get(id).is_some() {
            return;
        }
        let base = description.parent.base;
        let state = Sample { tick: self.captured, resting: false, lanes };
        self.objects.insert(id, description, state, values, self.timing.history() + 2);
        if let Some(parent) = base.and_then(|base| self.objects.get_mut(base)) {
            parent.children.push(id.index);
        }
        self.reconsider(id);
    }

    /// Removes the object and its descendants, or gives up a reserved id.
    pub fn despawn(&mut self, id: NetId) {
        if let Some(object) = self.objects.get(id) {
            for viewer in self.viewers.values_mut() {
                viewer.leave(object, &self.objects, self.tick, &mut self.outbox);
            }
            let children: Vec<_> = object
                .children
                .iter()
                .filter_map(|&child| Some(self.objects.at(child)?.id))
                .collect();
            children.into_iter().for_each(|child| self.despawn(child));
            self.detach(id);
        }
        if self.objects.is_current(id) {
            self.objects.release(id);
        }
    }

    /// Whether `inner` is `outer`, or one of its descendants.
    pub fn holds(&self, outer: NetId, inner: NetId) -> bool {
        std::iter::successors(Some(inner), |&id| self.objects.get(id)?.parent.base)
            .any(|id| id == outer)
    }

    fn detach(&mut self, id: NetId) {
        let base = self.objects.get(id).and_then(|object| object.parent.base);
        if let Some(parent) = base.and_then(|base| self.objects.get_mut(base)) {
            parent.children.retain(|&child| child != id.index);
        }
    }

    /// Gives the object another parent or name. Call it after `finish_capture`, so that its pose is
    /// relative to the new parent.
    pub fn move_object(&mut self, id: NetId, parent: Place, name: String) {
        if self.objects.get(id).is_none() || parent.base.is_some_and(|base| self.holds(id, base)) {
            return;
        }
        self.detach(id);
        if let Some(base) = parent.base.and_then(|base| self.objects.get_mut(base)) {
            base.children.push(id.index);
        }
        let tick = self.captured;
        let object = self.objects.get_mut(id).expect("checked above");
        let old = (
            std::mem::replace(&mut object.parent, parent),
            std::mem::replace(&mut object.name, name),
        );
        if let Origin::Placed { home: home @ None } = &mut object.origin {
            *home = Some(old);
        }
        object.teleported = tick;

        let object = self.objects.get(id).expect("checked above");
        let owner = self.objects.owner_of(object);
        for viewer in self.viewers.values_mut() {
            let Some(slot) = viewer.slot_of(id.index) else {
                continue;
            };
            if let Some(parent) = self.objects.parent_of(object) {
                let filter = super::interest::Filter::new(
                    viewer.peer,
                    &self.objects,
                    &self.foci,
                    &self.config,
                );
                if !filter.wants(object, viewer) {
                    viewer.leave(object, &self.objects, tick, &mut self.outbox);
                    continue;
                }
                viewer.enter(parent, &self.objects, tick, &mut self.outbox);
            }
            let state = object.state(tick, viewer.acks.get(slot)[0], owner == viewer.peer);
            let (parent, name) = (object.parent.clone(), object.name.clone());
            viewer.control(
                &Down::Move { slot, parent, name, tick, state: &state },
                tick,
                &mut self.outbox,
            );
            viewer.rebase(slot, tick);
            viewer.entries[slot as usize].since = tick;
        }
        self.reconsider(id);
    }

    /// Says whether a node that every peer starts with has been freed. Clients that come later
    /// are told too, until the scene changes or the object that it was part of goes.
    pub fn set_removed(&mut self, place: &Place, removed: bool) {
        let list = match place.base {
            None => &mut self.removed,
            Some(base) => match self.objects.get_mut(base) {
                Some(object) => &mut object.removed,
                None => return,
            },
        };
        match (list.iter().position(|listed| listed == place), removed) {
            (None, true) => list.push(place.clone()),
            (Some(position), false) => _ = list.remove(position),
            _ => return,
        }
        let message = Down::Removed { place: place.clone(), removed };
        for viewer in self.viewers.values_mut() {
            viewer.knows_removed.retain(|known| known != place);
            if place.base.map_or(viewer.stage == Stage::Loaded, |base| viewer.has(base.index)) {
                viewer.control(&message, self.tick, &mut self.outbox);
            }
        }
    }

    /// A weight for sharing out limited bandwidth; 1 by default.
    pub fn set_priority(&mut self, id: NetId, priority: f32) {
        if let Some(object) = self.objects.get_mut(id) {
            // Nothing may starve, so no priority is zero.
            object.priority = if priority > 0.01 { priority.min(1e6) } else { 0.01 };
        }
    }
}
