//! On the server: an object that a client simulates takes on that client's reports, and what the
//! server's own scripts change in it goes to that client.

use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::server::{OwnerState, WriteDelivery};
use tandem_core::state::{Pose, PoseExtras, Source};
use tandem_core::wire::value::Accept;

use super::assign::{Assignment, Stage};
use super::binding::{Binding, Changes, Lanes};
use super::slot::Carrier;
use super::{Entity, World};
use crate::value;

/// A client must not be able to break the server's scripts with a value of another type.
fn may_replace(old: &Variant, new: &Variant) -> bool {
    use VariantType as Type;
    match (old.get_type(), new.get_type()) {
        (Type::NIL, _) | (Type::OBJECT, Type::NIL) => true,
        (Type::INT, Type::FLOAT) | (Type::FLOAT, Type::INT) => true,
        (old, new) => old == new,
    }
}

impl World {
    pub(super) fn undo_write_backs(&self) {
        let entities = self.publisher.borrow().written_back.clone();
        for entity in entities.iter().filter(|entity| entity.present.get()) {
            entity.spatial().inspect(|spatial| entity.takeover.undo_write_back(spatial));
        }
    }

    /// Whatever differs from the owner's last report was written here.
    pub(super) fn file_writes(&self, entity: &Entity, binding: &Binding, changes: &mut Changes) {
        let Some(id) = entity.id.get() else {
            return;
        };
        if entity.is_alive() {
            entity.takeover.renew(&entity.node);
        }
        if !binding.sends_server_writes {
            changes.extras = None;
            self.server(|server| {
                changes
                    .by_index(binding)
                    .for_each(|(index, bytes)| server.set_value(id, index, &bytes))
            });
            return;
        }
        let old = binding.lanes.borrow().clone();
        // The physics moves a body that is not frozen, and works out the velocities of one that is.
        let is_loose = binding.is_rigid && !entity.takeover.is_frozen();
        let fields = binding.layout.lane_ranges().enumerate();
        let written: Vec<_> = fields
            .filter(|(_, (field, range))| {
                let Some(lanes) = changes
                    .lanes
                    .as_ref()
                    .filter(|lanes| lanes[range.clone()] != old[range.clone()])
                else {
                    return false;
                };
                match field.source {
                    Source::Position | Source::Rotation | Source::Scale => {
                        !is_loose && !binding.is_same_pose(&field.source, lanes, &old)
                    }
                    Source::Velocity | Source::AngularVelocity => !binding.is_rigid,
                    _ => true,
                }
            })
            .map(|(index, (_, range))| (index, range))
            .collect();
        if let Some(lanes) = &mut changes.lanes {
            // What is within rounding stays as it was, so that a slow drift adds up to a write.
            let new = std::mem::replace(lanes, old);
            for (field, range) in written {
                lanes[range.clone()].copy_from_slice(&new[range.clone()]);
                entity.reported.borrow_mut()[range.clone()].copy_from_slice(&new[range.clone()]);
                self.server(|server| {
                    server.write_lanes(id, field, &new[range], WriteDelivery::Sent)
                });
            }
        }
        self.server(|server| {
            for (index, bytes) in changes.by_index(binding) {
                match binding.value_slot(index) {
                    Some(slot) if !slot.is_listed() => server.set_value(id, index, &bytes),
                    _ => server.write_value(id, index, &bytes),
                }
            }
        });
    }

    /// The object has a new parent, and was at `global`. If it stays there that is no write, and the
    /// owner keeps it where it has it by now.
    pub(super) fn follow_new_parent(&self, entity: &Entity, global: &Affine3A) {
        let (Some(id), Some(binding), Some(spatial)) =
            (entity.id.get(), entity.binding().filter(|_| entity.remote.get()), entity.spatial())
        else {
            return;
        };
        let (local, mut extras) = (spatial.frame().inverse() * *global, binding.extras.get());
        let mut scale = Pose::scale_of(&local);
        if spatial.is_flat() {
            (scale.x, scale.z) = (scale.x.abs(), 1.0);
        }
        let (pose, shear) = Pose::with_shear(&local, scale);
        if !pose.is_finite() {
            return;
        }
        let mut lanes = entity.reported.borrow().clone();
        binding.write_pose(&extras.zoom_in(pose), &mut lanes);
        binding.write_pose(&extras.zoom_in(pose), &mut binding.lanes.borrow_mut());
        extras.shear = shear.filter(|_| binding.parts.rotation);
        let known = extras.scale.map(Vec3::from_array).or(entity.size_at_exit.get());
        if known.is_some_and(|size| !size.abs_diff_eq(scale.abs(), 1e-4)) {
            extras.scale = Some(scale.abs().to_array()).filter(|_| !binding.parts.scale);
        }
        binding.extras.set(extras);
        self.server(|server| {
            for (index, (field, range)) in binding.layout.lane_ranges().enumerate() {
                if matches!(field.source, Source::Position | Source::Rotation | Source::Scale) {
                    server.write_lanes(id, index, &lanes[range], WriteDelivery::Withheld);
                }
            }
            binding.extras_index.inspect(|&index| server.set_value(id, index, &extras.encode()));
        });
        entity.reported.replace(lanes);
    }

    /// Takes on the state that the object's owner sent.
    pub(super) fn apply_report(&self, entity: &Rc<Entity>, mut state: OwnerState) {
        let is_remote = || entity.remote.get() && entity.present.get();
        let (Some(id), Some(binding)) = (entity.id.get(), entity.binding().filter(|_| is_remote()))
        else {
            return;
        };
        // A write since the last tick must be found before the report covers it.
        let mut changes = self.read(entity, &binding, true);
        self.file(entity, &binding, &mut changes);
        self.commit(entity, &binding, changes);
        if !is_remote() {
            return;
        }
        self.server(|server| server.overrule(id, &mut state));
        if state.teleported {
            self.teleport(entity);
        }
        if let Some((index, bytes)) =
            state.values.iter().find(|(index, _)| Some(*index) == binding.extras_index)
        {
            let extras = PoseExtras::decode(bytes);
            binding.extras.set(extras);
            binding.has_new_extras.set(true);
            self.server(|server| server.set_value(id, *index, &extras.encode()));
        }
        let mut assignments = Vec::new();
        if let Some(lanes) = &state.lanes {
            entity.reported.replace(Lanes::from_slice(lanes));
        }
        let has_moved = state.lanes.is_some() || binding.has_new_extras.get();
        if has_moved {
            let pose = binding.layout.read_pose(&entity.reported.borrow(), &Pose::IDENTITY);
            binding.set_pose(entity, pose);
        }
        if let Some(lanes) = &state.lanes {
            for slot in &binding.slots {
                if let Carrier::Lanes { lanes: range, .. } = &slot.carrier {
                    assignments.extend(self.lanes_assignment(entity, slot, &lanes[range.clone()]));
                }
            }
        }
        let codec = self.codec(entity.owner.get(), Accept::Finite);
        let reported = state.values.iter().filter_map(|(index, bytes)| {
            Some((binding.value_slot(*index).filter(|slot| slot.is_listed())?, *index, bytes))
        });
        for (slot, _, bytes) in reported.clone() {
            let value = codec
                .decode(bytes)
                .filter(|new| slot.get(entity).is_some_and(|old| may_replace(&old, new)));
            assignments.extend(value.map(|value| Assignment::new(slot, value, bytes[..].into())));
        }
        let changed = self.assign(entity, &assignments, Stage::Running);
        if has_moved && is_remote() {
            let lanes = self.read(entity, &binding, true).lanes;
            lanes.inspect(|lanes| binding.lanes.borrow_mut().clone_from(lanes));
        }
        for (slot, index, bytes) in reported {
            // What was refused, or what a setter made of it, goes back to the owner.
            let held = slot.held.borrow().clone();
            let decoded = || self.own_codec().decode(&held).zip(self.own_codec().decode(bytes));
            let is_taken =
                held[..] == bytes[..] || decoded().is_some_and(|(a, b)| value::is_close(&a, &b));
            self.server(|server| match is_taken || !binding.sends_server_writes {
                _ if held.is_empty() => {}
                true => server.set_value(id, index, &held),
                false => server.write_value(id, index, &held),
            });
        }
        changed.into_iter().for_each(|(slot, old)| entity.emit_changed(&slot.name, old));
    }

    /// As the server takes an object back. Its node has all but the velocities, which a frozen body
    /// is not given.
    pub(super) fn resume_motion(&self, entity: &Rc<Entity>, binding: &Binding) {
        let (lanes, mut assignments) = (entity.reported.take(), Vec::new());
        for slot in binding.slots.iter().filter(|slot| slot.is_velocity && binding.is_rigid) {
            if let Carrier::Lanes { lanes: range, .. } = &slot.carrier {
                assignments.extend(self.lanes_assignment(entity, slot, &lanes[range.clone()]));
            }
        }
        self.assign(entity, &assignments, Stage::Running);
    }
}
