//! Objects come, move and go.

use super::interest::Filter;
use super::viewer::Stage;
use super::{Description, KindId, Server};
use crate::NetId;
use crate::siblings::Order;
use crate::state::{Sample, Value};
use crate::wire::messages::Down;
use crate::wire::{Origin, Place, Presence};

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
            parent.children.push(id.index, id.index);
        }
        (self.has_events, self.has_new_objects) = (true, true);
        self.reconsider(id);
    }

    /// The clients that get a placed object from now on make its node from the scene of `kind`, which
    /// must have the object's layout.
    pub fn make_spawned(&mut self, id: NetId, kind: KindId) {
        let shared = self.objects.kinds[kind.0 as usize].clone();
        if let Some(object) = self.objects.get_mut(id) {
            assert!(object.kind.kind.layout == shared.kind.layout);
            (object.kind, object.kind_id) = (shared, kind);
            object.origin = Origin::Spawned { properties: Vec::new(), cause: None };
            self.reconsider(id);
        }
    }

    /// Removes the object and its descendants, or gives up a reserved id.
    pub fn despawn(&mut self, id: NetId) {
        self.publish_new_objects();
        self.children(id).into_iter().for_each(|child| self.despawn(child));
        self.send_write(id);
        if let Some(object) = self.objects.get(id) {
            let now = self.moment();
            for viewer in self.viewers.values_mut().filter(|viewer| viewer.has(id.index)) {
                let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
                if filter.may_have(object) {
                    viewer.send_last_state(object, &self.objects, now, &mut self.outbox);
                }
                viewer.leave(object, &self.objects, self.tick, &mut self.outbox);
            }
            self.has_events = true;
            self.detach(id);
        }
        if self.objects.is_current(id) {
            self.objects.release(id);
        }
    }

    /// An event must not overtake the spawns that were made before it.
    pub(super) fn publish_new_objects(&mut self) {
        if self.has_new_objects {
            self.publish();
        }
    }

    /// The objects directly inside this one.
    pub fn children(&self, id: NetId) -> Vec<NetId> {
        let children = self.objects.get(id).into_iter().flat_map(|object| object.children.iter());
        children.filter_map(|&child| Some(self.objects.at(child)?.id)).collect()
    }

    /// Whether `inner` is `outer`, or one of its descendants.
    fn holds(&self, outer: NetId, inner: NetId) -> bool {
        std::iter::successors(Some(inner), |&id| self.objects.get(id)?.parent.base)
            .any(|id| id == outer)
    }

    fn detach(&mut self, id: NetId) {
        let base = self.objects.get(id).and_then(|object| object.parent.base);
        if let Some(parent) = base.and_then(|base| self.objects.get_mut(base)) {
            parent.children.remove(&id.index);
        }
    }

    /// Gives the object another parent or name. The lanes of this tick, or between two
    /// ticks of the next, must be relative to that parent.
    pub fn move_object(&mut self, id: NetId, parent: Place, name: String, order: Order) {
        if self.objects.get(id).is_none() || parent.base.is_some_and(|base| self.holds(id, base)) {
            return;
        }
        self.publish_new_objects();
        self.detach(id);
        if let Some(base) = parent.base.and_then(|base| self.objects.get_mut(base)) {
            base.children.push(id.index, id.index);
        }
        self.teleport(id);
        self.moved.push(id, id);
        self.has_events = true;
        let tick = self.moment();
        let object = self.objects.get_mut(id).expect("checked above");
        let old = (
            std::mem::replace(&mut object.parent, parent),
            std::mem::replace(&mut object.name, name),
        );
        if let Origin::Placed { home: home @ None } = &mut object.origin {
            *home = Some(old);
        }
        object.order = order;

        let object = self.objects.get(id).expect("checked above");
        for viewer in self.viewers.values_mut() {
            let Some(slot) = viewer.slot_of(id.index) else {
                continue;
            };
            if let Some(parent) = self.objects.parent_of(object) {
                let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
                if !filter.wants(object, viewer) {
                    viewer.leave(object, &self.objects, self.tick, &mut self.outbox);
                    continue;
                }
                viewer.enter(parent, &self.objects, self.captured, &mut self.outbox);
            }
            let (parent, name, order) =
                (object.parent.clone(), object.name.clone(), object.order.clone());
            let message = Down::Move { slot, parent, name, order, tick };
            viewer.event(&message, self.tick, &mut self.outbox);
        }
        self.reconsider(id);
    }

    /// No update may build on a pose under an earlier parent.
    pub(super) fn send_moved_states(&mut self) {
        let tick = self.captured;
        for object in std::mem::take(&mut self.moved).iter().filter_map(|&id| self.objects.get(id))
        {
            for viewer in self.viewers.values_mut() {
                if let Some(slot) = viewer.slot_of(object.id.index)
                    && !self.objects.is_simulated_by(object.id.index, viewer.peer)
                {
                    let (owner, since) = (self.objects.owner_of(object), viewer.acks.get(slot)[0]);
                    viewer.send_state(object, owner, since, tick, &mut self.outbox);
                    viewer.entries[slot as usize].since = tick;
                }
            }
        }
    }

    /// Gives the object another place among its siblings.
    pub fn set_order(&mut self, id: NetId, order: Order) {
        let Some(object) = self.objects.get_mut(id).filter(|object| object.order != order) else {
            return;
        };
        object.order.clone_from(&order);
        self.has_events = true;
        for viewer in self.viewers.values_mut() {
            if let Some(slot) = viewer.slot_of(id.index) {
                let message = Down::Order { slot, order: order.clone() };
                viewer.event(&message, self.tick, &mut self.outbox);
            }
        }
    }

    /// Says what has become of a node that every peer starts with. Clients that come later are
    /// told too, until the scene changes or the object that it was part of goes.
    pub fn set_presence(&mut self, place: &Place, presence: Presence) {
        let list = match place.base {
            None => &mut self.removed,
            Some(base) => match self.objects.get_mut(base) {
                Some(object) => &mut object.removed,
                None => return,
            },
        };
        let old = list.remove(place).map(|(_, presence)| presence);
        if presence != Presence::InTree {
            list.push(place.clone(), (place.clone(), presence));
        }
        if old.unwrap_or(Presence::InTree) == presence {
            return;
        }
        let message = Down::Presence(place.clone(), presence);
        for viewer in self.viewers.values_mut() {
            let knew = viewer.knows_removed.remove(place).is_some();
            let has_level = viewer.stage == Stage::Loaded || knew;
            if place.base.map_or(has_level, |base| viewer.has(base.index)) {
                viewer.event(&message, self.tick, &mut self.outbox);
            }
        }
    }

    /// The nodes of the object's own scene that are gone.
    pub fn removed_inside(&self, id: NetId) -> impl Iterator<Item = &(Place, Presence)> {
        self.objects.get(id).into_iter().flat_map(|object| object.removed.iter())
    }

    /// A weight for sharing out limited bandwidth; 1 by default.
    pub fn set_priority(&mut self, id: NetId, priority: f32) {
        if let Some(object) = self.objects.get_mut(id) {
            // Nothing may starve, so no priority is zero.
            object.priority = if priority > 0.01 { priority.min(1e6) } else { 0.01 };
        }
    }
}
