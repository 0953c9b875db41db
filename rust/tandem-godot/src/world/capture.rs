//! The server's tick, and the reading of every object's state at its end.

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::server::{Config, Server};
use tandem_core::state::{Source, Value};

use super::binding::{Binding, Change};
use super::entity::Phase;
use super::{Entity, World};
use crate::session::TandemSession;
use crate::value;

impl World {
    pub(super) fn configure(&self, change: impl FnOnce(&mut Config)) {
        let mut config = self.config.get();
        change(&mut config);
        if self.config.replace(config) != config {
            self.server(|server| server.configure(config));
        }
    }

    pub(super) fn begin_server_tick(&self) {
        let encrypted = self.session().is_some_and(|session| TandemSession::is_encrypted(&session));
        self.configure(|config| {
            config.tick_rate = Engine::singleton().get_physics_ticks_per_second() as u32;
            config.packet_overhead = self.link.packet_overhead(encrypted);
        });
        let Some(tick) = self.server(Server::begin_tick) else {
            return;
        };
        self.handle_events();
        self.update_spawners();
        self.apply_inputs();
        self.simulate_on_server();
        self.emit("ticked", &[tick.to_variant()]);
    }

    pub(super) fn end_server_tick(&self) {
        let mut scratch = self.bytes.take();
        self.watch_objects(|id, with_pose| {
            _ = self.entity_of(id).inspect(|entity| self.capture(entity, with_pose, &mut scratch))
        });
        self.bytes.set(scratch);
        self.capture_predicted();
        self.server(Server::finish_capture);
        self.publish_changes(true);
        self.update_positions();
        self.server(Server::send_snapshots);
    }

    fn capture(&self, entity: &Rc<Entity>, with_pose: bool, scratch: &mut Vec<u8>) {
        let (Some(id), Some(binding)) = (entity.id.get(), entity.binding()) else {
            return;
        };
        if entity.teleported.take() {
            self.server(|server| server.teleport(id));
        }
        let remote = entity.remote.get();
        if remote && let Some(lanes) = entity.reported.take() {
            self.server(|server| server.set_lanes(id, &lanes));
        }
        binding.capture(
            entity.spatial.as_ref(),
            with_pose && !remote,
            scratch,
            || entity.present.get(),
            |change| {
                match change {
                    Change::Lanes(lanes) => _ = self.server(|server| server.set_lanes(id, lanes)),
                    Change::Value(slot, _, bytes) => {
                        _ = self.server(|server| server.set_value(id, slot.index, bytes))
                    }
                    _ => self.report_problem(entity, &binding, &change),
                }
                if !remote {
                    announce_change(entity, &binding, &change);
                }
            },
        );
    }

    /// Sends the state of the objects that this client simulates.
    pub(super) fn report_owned(&self) {
        let (owned, mut scratch) = (self.mirror.borrow().simulated.clone(), self.bytes.take());
        for entity in
            owned.iter().filter(|entity| entity.present.get() && entity.phase.get() == Phase::Live)
        {
            self.report(entity, &mut scratch);
        }
        self.bytes.set(scratch);
    }

    pub(super) fn report(&self, entity: &Entity, scratch: &mut Vec<u8>) {
        let Some(binding) = entity.binding() else {
            return;
        };
        binding.capture(
            entity.spatial.as_ref(),
            true,
            scratch,
            || entity.present.get(),
            |change| {
                self.report_problem(entity, &binding, &change);
                announce_change(entity, &binding, &change);
            },
        );
        let mut values: Vec<Option<Value>> = vec![None; binding.layout.values.len()];
        for slot in &binding.value_slots {
            values[slot.index] =
                Some(slot.bytes.borrow().clone()).filter(|bytes| !bytes.is_empty());
        }
        if let Some(id) = entity.id.get() {
            self.client(|client| {
                client.report(id, &binding.lanes.borrow(), &values, entity.teleported.take())
            });
        }
    }

    #[inline]
    pub(super) fn report_problem(&self, entity: &Entity, binding: &Binding, change: &Change) {
        match change {
            Change::NotFinite => self.complain(
                &entity.node,
                "its transform is NaN or infinite, so the others keep its last good one.",
            ),
            Change::Unsendable(slot, error) => {
                let name =
                    Binding::name_of(&binding.layout.values[slot.index].source).unwrap_or_default();
                self.complain(
                    &entity.node,
                    &format!("the others keep the last good value of \"{name}\": {error}."),
                );
            }
            _ => {}
        }
    }
}

/// Emits `property_changed` where the change was made, so that one script serves host and client.
#[inline]
pub(super) fn announce_change(entity: &Entity, binding: &Binding, change: &Change) {
    let listened_to = || {
        entity.present.get()
            && entity.replica.has_connections(&crate::names::get().property_changed)
    };
    let (source, old): (&Source, Option<Variant>) = match *change {
        Change::Quantized(slot, old) if listened_to() => (
            &binding.layout.lane_fields[slot.field].source,
            Some(binding.numbers(slot, old).to_variant()),
        ),
        Change::Value(slot, old, _) if listened_to() => {
            (&binding.layout.values[slot.index].source, value::decode(old))
        }
        _ => return,
    };
    if let Some(old) = old {
        entity.emit_changed(source, old);
    }
}

impl Entity {
    pub(super) fn emit_changed(&self, source: &Source, old: Variant) {
        let signal = &crate::names::get().property_changed;
        if let Some(name) = Binding::name_of(source)
            .filter(|_| self.present.get() && self.replica.has_connections(signal))
        {
            self.replica.clone().upcast::<Object>().emit_signal(signal, &[name.to_variant(), old]);
        }
    }
}
