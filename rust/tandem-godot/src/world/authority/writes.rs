//! An object that a client simulates takes on that client's reports, and what the
//! server's own scripts change in it goes to that client.

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::server::{OwnerState, Server, WriteDelivery};
use tandem_core::state::{Pose, PoseExtras, Source};
use tandem_core::wire::value::Accept;

use crate::value::Codec;
use crate::world::Entity;
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::state::assign::{Assignment, Stage, assign};
use crate::world::state::binding::{Binding, Lanes};
use crate::world::state::changes::Changes;
use crate::world::state::slot::Carrier;

/// A client must not be able to break the server's scripts with a value of another type.
fn may_replace(old: &Variant, new: &Variant) -> bool {
    use VariantType as Type;
    match (old.get_type(), new.get_type()) {
        (Type::NIL, _) | (Type::OBJECT, Type::NIL) => true,
        (Type::INT, Type::FLOAT) | (Type::FLOAT, Type::INT) => true,
        (old, new) => old == new,
    }
}

/// Whatever differs from the owner's last report was written here.
pub fn file(
    server: &mut Server,
    id: NetId,
    entity: &Entity,
    binding: &Binding,
    changes: &mut Changes,
) {
    let old = binding.lanes.borrow().clone();
    // The physics moves a body that is not frozen, and works out the velocities of one that is.
    let is_loose = binding.is_rigid && !entity.takeover.is_frozen();
    let fields = binding.layout.lane_ranges().enumerate();
    let written: Vec<_> = fields
        .filter(|(_, (field, range))| {
            let Some(lanes) =
                changes.lanes.as_ref().filter(|lanes| lanes[range.clone()] != old[range.clone()])
            else {
                return false;
            };
            match field.source {
                Source::Position | Source::Rotation | Source::Scale => {
                    !is_loose
                        && !entity.is_held.get()
                        && !binding.is_same_pose(&field.source, lanes, &old)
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
            server.write_lanes(id, field, &new[range], WriteDelivery::Sent);
        }
    }
    for (index, bytes) in changes.by_index(binding) {
        match binding.value_slot(index) {
            Some(slot) if !slot.is_listed() => server.set_value(id, index, &bytes),
            _ => server.write_value(id, index, &bytes),
        }
    }
}

/// The object has a new parent, and was at `global`. If it stays there that is no write, and the
/// owner keeps it where it has it by now.
pub fn follow_new_parent(server: &mut Server, entity: &Entity, global: &Affine3A) {
    let (Some(id), Some(binding), Some(spatial), true) =
        (entity.id.get(), entity.binding(), entity.spatial(), entity.remote.get())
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
    extras.shear = if binding.parts.rotation { shear } else { None };
    let known = extras.scale.map(Vec3::from_array).or(entity.size_at_exit.get());
    if known.is_some_and(|size| !size.abs_diff_eq(scale.abs(), 1e-4)) {
        extras.scale = (!binding.parts.scale).then_some(scale.abs().to_array());
    }
    binding.extras.set(extras);
    for (index, (field, range)) in binding.layout.lane_ranges().enumerate() {
        if matches!(field.source, Source::Position | Source::Rotation | Source::Scale) {
            server.write_lanes(id, index, &lanes[range], WriteDelivery::Withheld);
        }
    }
    if let Some(index) = binding.extras_index {
        server.set_value(id, index, &extras.encode());
    }
    entity.reported.replace(lanes);
}

pub fn apply_report(
    server: &Core<Server>,
    registry: &Registry,
    id: NetId,
    entity: &Entity,
    binding: &Binding,
    mut state: OwnerState,
) {
    let own_codec = registry.own_codec();
    server.get().overrule(id, &mut state);
    if let Some((index, bytes)) =
        state.values.iter().find(|(index, _)| Some(*index) == binding.extras_index)
    {
        // Only the server says who holds what.
        let extras = PoseExtras { grasp: binding.extras.get().grasp, ..PoseExtras::decode(bytes) };
        binding.extras.set(extras);
        binding.has_new_extras.set(true);
        server.get().set_value(id, *index, &extras.encode());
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
                assignments.extend(Assignment::of_lanes(
                    entity,
                    slot,
                    &lanes[range.clone()],
                    &own_codec,
                ));
            }
        }
    }
    let codec = registry.codec(entity.owner.get(), Accept::Finite);
    let reported = state.values.iter().filter_map(|(index, bytes)| {
        Some((binding.value_slot(*index).filter(|slot| slot.is_listed())?, *index, bytes))
    });
    for (slot, _, bytes) in reported.clone() {
        let value = codec
            .decode(bytes)
            .filter(|new| slot.get(entity).is_some_and(|old| may_replace(&old, new)));
        assignments.extend(value.map(|value| Assignment::new(slot, value, bytes[..].into())));
    }
    let changed = assign(entity, &assignments, Stage::Running, &own_codec);
    if has_moved
        && entity.remote.get()
        && entity.present.get()
        && let Some(lanes) = binding.read(entity, true, &own_codec).lanes
    {
        binding.lanes.replace(lanes);
    }
    for (slot, index, bytes) in reported {
        // What was refused, or what a setter made of it, goes back to the owner.
        let held = slot.held.borrow().clone();
        if held.is_empty() {
            continue;
        }
        if own_codec.is_close(&held, bytes) || !binding.sends_server_writes {
            server.get().set_value(id, index, &held);
        } else {
            server.get().write_value(id, index, &held);
        }
    }
    changed.into_iter().for_each(|(slot, old)| entity.emit_changed(&slot.name, old));
}

/// As the server takes an object back. Its node has all but the velocities, which a frozen body
/// is not given.
pub fn resume_motion(entity: &Entity, binding: &Binding, codec: &Codec) {
    let (lanes, mut assignments) = (entity.reported.take(), Vec::new());
    for slot in binding.slots.iter().filter(|slot| slot.is_velocity && binding.is_rigid) {
        if let Carrier::Lanes { lanes: range, .. } = &slot.carrier {
            assignments.extend(Assignment::of_lanes(entity, slot, &lanes[range.clone()], codec));
        }
    }
    assign(entity, &assignments, Stage::Running, codec);
}
