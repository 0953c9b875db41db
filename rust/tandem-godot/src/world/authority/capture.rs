//! Reads the objects' states for the core's server.

use std::cell::RefCell;
use std::rc::Rc;

use tandem_core::server::{OwnerState, Server};
use tandem_core::state::Value;
use tandem_core::{Lineup, NetId, PeerId};

use super::watch::Watch;
use super::writes;
use crate::world::entity::{Entity, Whereabouts};
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::state::binding::Binding;
use crate::world::state::changes::Changes;

pub struct Recorder {
    server: Rc<Core<Server>>,
    registry: Rc<Registry>,
    pub(super) watch: RefCell<Watch>,
    /// The bodies that clients simulate and that the engine moves back before each tick.
    written_back: RefCell<Lineup<i64, Rc<Entity>>>,
}

impl Recorder {
    pub(super) fn new(server: Rc<Core<Server>>, registry: Rc<Registry>) -> Self {
        Self { server, registry, watch: RefCell::default(), written_back: RefCell::default() }
    }

    /// Nothing tells it any more when a node leaves the tree.
    pub(super) fn close(&self) {
        self.watch.take();
    }

    /// Has it captured in this tick, whether or not it looks changed.
    pub fn touch(&self, entity: &Entity) {
        self.watch.borrow_mut().touch(entity);
    }

    pub(super) fn undo_write_backs(&self) {
        self.written_back.borrow_mut().retain(|entity| entity.id.get().is_some());
        let entities = self.written_back.borrow().to_vec();
        for entity in entities.iter().filter(|entity| entity.present.get()) {
            if let Some(spatial) = entity.spatial() {
                entity.takeover.undo_write_back(spatial);
            }
        }
    }

    pub(super) fn capture_all(&self) {
        for due in Watch::look(&self.watch, &self.registry).chunks(Entity::FETCHED_AT_ONCE) {
            {
                let all = self.registry.dense();
                let entity = |(id, _): &(NetId, _)| all.get(id.index as usize)?.as_ref();
                Entity::prefetch_properties(due.iter().filter_map(entity));
                self.server.get().prefetch_values(due.iter().map(|(id, _)| *id));
            }
            for &(id, with_lanes) in due {
                // A handler of `property_changed` may have taken it out of the tree.
                if let Some(entity) = self.registry.published(id).filter(|it| it.present.get()) {
                    self.capture(&entity, with_lanes);
                }
            }
        }
        let unusual = self.watch.borrow_mut().code_moves(&mut self.server.get());
        for entity in unusual.into_iter().filter_map(|id| self.registry.of_id(id)) {
            self.capture(&entity, true);
        }
    }

    pub(super) fn file_positions(&self) {
        self.watch.borrow().file_positions(&self.registry, &mut self.server.get());
    }

    /// What has changed in the node. This runs getters.
    #[inline]
    pub(super) fn read(&self, entity: &Entity, binding: &Binding, with_lanes: bool) -> Changes {
        binding.read(entity, with_lanes, &self.registry.own_codec())
    }

    pub(super) fn capture(&self, entity: &Entity, with_lanes: bool) {
        let Some(binding) = entity.binding() else {
            return;
        };
        let mut changes = self.read(entity, &binding, with_lanes);
        self.file(entity, &binding, &mut changes);
        match (entity.id.get(), &changes.lanes) {
            (Some(id), _) if entity.remote.get() => {
                self.server.get().set_lanes(id, &entity.reported.borrow())
            }
            (Some(id), Some(lanes)) => self.server.get().set_lanes(id, lanes),
            _ => {}
        }
        self.commit(entity, &binding, changes);
    }

    /// What has changed in the object's values since the last capture. `None` if it
    /// lists none that a call could change.
    pub(super) fn values_before_call(&self, entity: &Entity) -> Option<Vec<(usize, Value)>> {
        let has_values = |binding: &Rc<Binding>| binding.slots.iter().any(|it| it.is_listed());
        let binding = entity.binding().filter(|it| entity.present.get() && has_values(it))?;
        let mut changes = self.read(entity, &binding, false);
        if !entity.remote.get() {
            return Some(changes.by_index(&binding).collect());
        }
        self.file(entity, &binding, &mut changes);
        self.commit(entity, &binding, changes);
        Some(Vec::new())
    }

    /// Gives the core all but the lanes, which it takes only at certain times.
    fn file(&self, entity: &Entity, binding: &Binding, changes: &mut Changes) {
        let Some(id) = entity.id.get() else {
            return;
        };
        if entity.teleported.take() || changes.is_reframed(binding) {
            self.server.get().teleport(id);
        }
        if entity.remote.get() {
            if entity.is_alive() {
                entity.takeover.renew(&entity.node);
            }
            if binding.sends_server_writes {
                return writes::file(&mut self.server.get(), id, entity, binding, changes);
            }
            changes.extras = None;
        }
        for (index, bytes) in changes.by_index(binding) {
            self.server.get().set_value(id, index, &bytes);
        }
    }

    #[inline]
    pub(super) fn commit(&self, entity: &Entity, binding: &Binding, changes: Changes) {
        if let Some(extras) = &changes.extras {
            self.watch.borrow_mut().note_extras(entity, extras);
        }
        changes.commit(entity, binding, &self.registry.own_codec());
    }

    /// Keeps its state, since the node may be freed before its despawn is published.
    pub(super) fn on_exited(&self, entity: &Entity, is_being_freed: bool) {
        self.watch.borrow_mut().remove(entity);
        let (Some(binding), true) = (entity.binding(), entity.node.is_inside_tree()) else {
            return;
        };
        if entity.remote.get()
            && let Some((spatial, parent)) = entity.spatial().zip(entity.node.get_parent())
        {
            let left_at = Whereabouts { parent: parent.instance_id(), global: spatial.global() };
            entity.left_at.set(Some(Box::new(left_at)));
        }
        let is_announced = is_being_freed && entity.is_listened_to();
        if !is_announced && self.server.get().clients().next().is_none() {
            return;
        }
        let mut changes = self.read(entity, &binding, true);
        changes.problems.clear();
        if is_announced {
            self.file(entity, &binding, &mut changes);
            let last = Changes { lanes: changes.lanes.clone(), ..Changes::default() };
            self.commit(entity, &binding, std::mem::replace(&mut changes, last));
        }
        entity.last_state.replace(Some(Box::new(changes)));
    }

    /// It is back before its absence was published: under another parent, or from a pool.
    pub(super) fn on_returned(&self, entity: &Entity) {
        entity.teleported.set(true);
        if let Some(left_at) = entity.left_at.take()
            && Some(left_at.parent) != entity.node.get_parent().map(|it| it.instance_id())
        {
            writes::follow_new_parent(&mut self.server.get(), entity, &left_at.global);
        }
    }

    /// Just before its despawn.
    pub(super) fn file_last_state(&self, entity: &Entity) {
        let Some((id, binding)) = entity.id.get().zip(entity.binding()) else {
            return;
        };
        let mut last = match entity.last_state.take() {
            Some(last) => *last,
            None if entity.present.get() => self.read(entity, &binding, true),
            None => return,
        };
        self.file(entity, &binding, &mut last);
        if entity.remote.get() {
            self.server.get().set_last_lanes(id, &entity.reported.borrow());
        } else if let Some(lanes) = last.lanes {
            self.server.get().set_last_lanes(id, &lanes);
        }
    }

    pub(super) fn hand_over(&self, entity: &Rc<Entity>, owner: PeerId) {
        let Some((id, binding)) = entity.id.get().zip(entity.binding()) else {
            return entity.owner.set(owner);
        };
        // Scripts may have changed it since the last capture, and an owner with authority is sent no more.
        let is_given = binding.layout.owner_authority && entity.present.get();
        let mut changes =
            if is_given { self.read(entity, &binding, true) } else { Changes::default() };
        self.file(entity, &binding, &mut changes);
        if let (Some(lanes), false) = (&changes.lanes, entity.remote.get()) {
            entity.reported.borrow_mut().clone_from(lanes);
        }
        entity.owner.set(owner);
        let has_start = entity.remote.get() || changes.lanes.is_some();
        self.server.get().hand_over(id, owner, has_start.then_some(&entity.reported.borrow()[..]));
        self.server.send();
        self.update_authority(entity);
        self.commit(entity, &binding, changes);
    }

    /// Hands the node to its owner's reports, or takes it back.
    pub(super) fn update_authority(&self, entity: &Rc<Entity>) {
        let Some(binding) = entity.binding() else {
            return;
        };
        let is_remote = binding.layout.owner_authority && entity.owner.get() != PeerId::SERVER;
        let resumes = entity.remote.get() && !is_remote;
        if is_remote && entity.reported.borrow().is_empty() {
            entity.reported.borrow_mut().clone_from(&binding.lanes.borrow());
        }
        entity.set_remote(is_remote, true);
        if resumes && entity.is_alive() {
            writes::resume_motion(entity, &binding, &self.registry.own_codec());
        }
        if resumes || entity.takeover.is_written_back.get() {
            let bodies = &mut self.written_back.borrow_mut();
            bodies.remove(&entity.key.to_i64());
            if is_remote {
                bodies.push(entity.key.to_i64(), entity.clone());
            }
        }
    }

    /// Takes on the state that the object's owner sent.
    pub(super) fn apply_report(&self, entity: &Entity, state: OwnerState) {
        let is_remote = || entity.remote.get() && entity.present.get();
        let (Some(binding), true) = (entity.binding(), is_remote()) else {
            return;
        };
        // A write since the last tick must be found before the report covers it.
        let mut changes = self.read(entity, &binding, true);
        self.file(entity, &binding, &mut changes);
        self.commit(entity, &binding, changes);
        if let (Some(id), true) = (entity.id.get(), is_remote()) {
            writes::apply_report(&self.server, &self.registry, id, entity, &binding, state);
        }
    }
}
