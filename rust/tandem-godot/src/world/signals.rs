//! The signals of `TandemWorld`. Each runs scripts.

use std::cell::OnceCell;

use godot::prelude::*;
use tandem_core::Tick;

use super::Entity;
use crate::engine::{listened_to, names};

#[derive(Default)]
pub struct Signals {
    pub object: OnceCell<InstanceId>,
}

impl Signals {
    fn emit(&self, signal: &StringName, args: &[Variant]) {
        if let Some(mut object) = self.object.get().and_then(|&id| listened_to(id, signal)) {
            object.emit_signal(signal, args);
        }
    }

    /// Does nothing if that was the last that scripts heard of it.
    pub fn spawned(&self, entity: &Entity) {
        if entity.is_alive() && entity.id.get().is_some() && !entity.announced.replace(true) {
            self.emit(&names::get().spawned, &[entity.node.to_variant()]);
        }
    }

    /// Does nothing unless scripts have heard of it.
    pub fn despawned(&self, entity: &Entity) {
        if entity.announced.replace(false) && entity.node.is_instance_valid() {
            self.emit(&names::get().despawned, &[entity.node.to_variant()]);
        }
    }

    pub fn owner_changed(&self, entity: &Entity) {
        if entity.is_alive() {
            self.emit(
                &"owner_changed".into(),
                &[entity.node.to_variant(), entity.owner.get().0.to_variant()],
            );
        }
    }

    pub fn ticked(&self, tick: Tick) {
        self.emit(&names::get().ticked, &[tick.to_variant()]);
    }
}
