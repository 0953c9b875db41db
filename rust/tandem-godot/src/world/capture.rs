//! The server's tick, and the reading of an object's state where it is simulated.

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::server::{Config, Server};
use tandem_core::state::Value;
use tandem_core::wire::value::Accept;

use super::binding::{Binding, Changes, Problem};
use super::describe::not_replicated;
use super::entity::Phase;
use super::property::Property;
use super::slot::{Carrier, Slot};
use super::{Entity, World};
use crate::value::EncodeError;

/// A property is reported as missing at this read. Until then a deferred call may still make it.
const READS_UNTIL_MISSING: u8 = 3;

impl World {
    pub(super) fn configure(&self, change: impl FnOnce(&mut Config)) {
        let mut config = self.config.get();
        change(&mut config);
        if self.config.replace(config) != config {
            self.server(|server| server.configure(config));
        }
    }

    pub(super) fn begin_server_tick(&self) {
        let encrypted = self.room.get().is_encrypted;
        self.configure(|config| {
            config.tick_rate = Engine::singleton().get_physics_ticks_per_second() as u32;
            config.packet_overhead = self.link.packet_overhead(encrypted);
        });
        let Some(tick) = self.server(Server::begin_tick) else {
            return;
        };
        self.undo_write_backs();
        self.handle_events();
        self.update_spawners();
        self.apply_inputs();
        self.simulate_on_server();
        self.emit("ticked", &[tick.to_variant()]);
    }

    pub(super) fn end_server_tick(&self) {
        self.publish_changes();
        self.watch_objects(|id, with_lanes| {
            _ = self.entity_of(id).inspect(|entity| self.capture(entity, with_lanes))
        });
        self.capture_predicted();
        // A handler of `property_changed` may have spawned, moved or freed something.
        for entity in self.publish_changes() {
            self.capture(&entity, true);
        }
        self.server(Server::finish_capture);
        self.update_positions();
        self.server(Server::send_snapshots);
        self.send();
        self.handle_events();
    }

    /// What has changed in the node. This runs getters.
    #[inline]
    pub(super) fn read(&self, entity: &Entity, binding: &Binding, with_lanes: bool) -> Changes {
        let mut scratch = self.bytes.take();
        let changes = binding.read(entity, with_lanes, &self.own_codec(), &mut scratch);
        self.bytes.set(scratch);
        changes
    }

    /// On the server.
    pub(super) fn capture(&self, entity: &Rc<Entity>, with_lanes: bool) {
        let Some(binding) = entity.binding() else {
            return;
        };
        let mut changes = self.read(entity, &binding, with_lanes);
        self.file(entity, &binding, &mut changes);
        if let Some(id) = entity.id.get() {
            self.server(|server| match &changes.lanes {
                _ if entity.remote.get() => server.set_lanes(id, &entity.reported.borrow()),
                Some(lanes) => server.set_lanes(id, lanes),
                None => {}
            });
        }
        self.commit(entity, &binding, changes);
    }

    /// On the server: what has changed in the object's values since the last capture. `None` if it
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

    /// On the server: gives the core all but the lanes, which it takes only at certain times.
    pub(super) fn file(&self, entity: &Entity, binding: &Binding, changes: &mut Changes) {
        let Some(id) = entity.id.get() else {
            return;
        };
        let is_reframed = changes.extras.is_some_and(|it| !it.has_frame_of(&binding.extras.get()));
        if entity.teleported.take() || is_reframed {
            self.server(|server| server.teleport(id));
        }
        if entity.remote.get() {
            return self.file_writes(entity, binding, changes);
        }
        if changes.extras.is_some() || !changes.values.is_empty() {
            self.server(|server| {
                changes
                    .by_index(binding)
                    .for_each(|(index, bytes)| server.set_value(id, index, &bytes))
            });
        }
    }

    /// The changes are no longer news. Emits `property_changed` where they were made, so that one
    /// script serves host and client.
    #[inline]
    pub(super) fn commit(&self, entity: &Entity, binding: &Binding, changes: Changes) {
        let mut changed = Vec::new();
        if let Some(lanes) = changes.lanes {
            let old = binding.lanes.replace(lanes);
            if binding.has_lane_slots && entity.is_listened_to() {
                for slot in binding.slots.iter().filter(|slot| slot.is_listed()) {
                    if let Carrier::Lanes { lanes, .. } = &slot.carrier
                        && old[lanes.clone()] != binding.lanes.borrow()[lanes.clone()]
                    {
                        let old = slot
                            .get(entity)
                            .and_then(|like| slot.restore(&old[lanes.clone()], &like));
                        changed.extend(old.map(|old| (slot.clone(), old)));
                    }
                }
            }
        }
        if let Some(extras) = changes.extras {
            binding.extras.set(extras);
            entity.was_rescaled.set(entity.was_rescaled.get() || extras.scale.is_some());
            self.watch.borrow_mut().note_extras(entity, &extras);
        }
        for (slot, bytes) in changes.values {
            let old = slot.held.replace(bytes);
            if slot.is_listed() && !old.is_empty() && entity.is_listened_to() {
                changed.extend(self.own_codec().decode(&old).map(|old| (slot, old)));
            }
        }
        changes.problems.iter().for_each(|problem| self.report_problem(entity, problem));
        changed.into_iter().for_each(|(slot, old)| entity.emit_changed(&slot.name, old));
    }

    /// Sends the state of the objects that this client simulates.
    pub(super) fn report_owned(&self) {
        for entity in self.simulated() {
            self.report(&entity, false);
        }
    }

    /// On a client: a call must find on the server the values that were set before it.
    #[inline]
    pub(super) fn report_before_call(&self) {
        if !self.mirror.borrow().simulated.is_empty() {
            self.simulated().iter().for_each(|entity| self.report(entity, true));
            self.client(|client| client.flush_reports());
            self.send();
        }
    }

    fn simulated(&self) -> Vec<Rc<Entity>> {
        self.mirror.borrow().simulated.clone()
    }

    pub(super) fn report(&self, entity: &Rc<Entity>, only_for_values: bool) {
        // What its `_ready` overwrites is put back before anything is sent.
        let is_settled = entity.present.get() && !entity.first_values.borrow().is_arriving;
        let Some(binding) =
            entity.binding().filter(|_| is_settled && entity.phase.get() == Phase::Live)
        else {
            return;
        };
        if let Some(placement) = &entity.placement {
            entity.zoom.set(placement.zoom(&entity.node));
        }
        let mut changes = self.read(entity, &binding, true);
        changes.values.retain(|(slot, _)| slot.is_listed());
        if only_for_values && changes.values.is_empty() {
            return;
        }
        changes.values.retain(|(slot, bytes)| self.may_report(entity, slot, bytes));
        let mut values: Vec<Option<Value>> = vec![None; binding.layout.values.len()];
        changes.by_index(&binding).for_each(|(index, bytes)| values[index] = Some(bytes));
        let is_reframed = changes.extras.is_some_and(|it| !it.has_frame_of(&binding.extras.get()));
        let lanes = changes.lanes.clone().unwrap_or_else(|| binding.lanes.borrow().clone());
        if let Some(id) = entity.id.get() {
            let teleported = entity.teleported.take() || is_reframed;
            self.client(|client| client.report(id, &lanes, &values, teleported));
        }
        for (slot, bytes) in &changes.values {
            self.want(entity, slot, bytes.clone());
        }
        self.commit(entity, &binding, changes);
    }

    /// The server would refuse a resource that a client may not name.
    fn may_report(&self, entity: &Entity, slot: &Rc<Slot>, bytes: &[u8]) -> bool {
        let is_allowed = self.codec(self.local_id(), Accept::Data).decode(bytes).is_some();
        if !is_allowed {
            self.report_problem(
                entity,
                &Problem::Unsendable(slot.clone(), EncodeError::NotForClients),
            );
        }
        is_allowed
    }

    fn report_problem(&self, entity: &Entity, problem: &Problem) {
        let sentence = match problem {
            _ if !entity.is_alive() => return,
            Problem::NotFinite => {
                "its transform is NaN or infinite, so the others keep its last good one.".into()
            }
            Problem::Missing(slot) => {
                slot.failures.update(|count| count.saturating_add(1));
                match Property::resolve(&entity.node, &slot.name) {
                    Err(why) if slot.failures.get() == READS_UNTIL_MISSING => {
                        not_replicated(&slot.name, &why)
                    }
                    _ => return,
                }
            }
            Problem::Unsendable(slot, error) if slot.held.borrow().is_empty() => {
                not_replicated(&slot.name, error)
            }
            Problem::Unsendable(slot, error) => {
                format!("the others keep the last good value of \"{}\": {error}.", slot.name)
            }
        };
        self.complain(&entity.node, &sentence);
    }
}

impl Changes {
    /// Each changed value, the extras too, by its place in the layout.
    pub(super) fn by_index(&self, binding: &Binding) -> impl Iterator<Item = (usize, Value)> {
        let extras = binding.extras_index.zip(self.extras.map(|extras| extras.encode()));
        let values = self.values.iter();
        values.filter_map(|(slot, bytes)| Some((slot.value_index()?, bytes.clone()))).chain(extras)
    }
}
