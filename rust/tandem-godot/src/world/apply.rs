//! Sets received state on a node. Setters and signals run scripts here.

use godot::prelude::*;
use tandem_core::state::Pose;

use super::Entity;
use super::binding::Binding;
use super::describe::is_rigid;
use super::spatial::{affine_3d, transform_3d};
use crate::value::Numbers;

pub enum Action {
    Pose(Pose),
    /// By place among the binding's lane or value slots. `step` is false between two states.
    Lanes {
        slot: usize,
        value: Variant,
        step: bool,
    },
    Value {
        slot: usize,
        value: Variant,
        step: bool,
    },
}

/// `None` for types that can only step.
pub fn between(from: &Variant, to: &Variant, weight: f64) -> Option<Variant> {
    let affine = |value: &Variant| value.try_to::<Transform3D>().ok().map(affine_3d);
    if let (Some(from), Some(to)) = (affine(from), affine(to)) {
        return Some(
            transform_3d(
                &Pose::from_affine(&from).lerp(&Pose::from_affine(&to), weight as f32).to_affine(),
            )
            .to_variant(),
        );
    }
    if let (Ok(from), Ok(to)) = (from.try_to::<Transform2D>(), to.try_to::<Transform2D>()) {
        return Some(from.interpolate_with(&to, weight as f32).to_variant());
    }
    let is_rotation = from.get_type() == VariantType::QUATERNION;
    let (from, to) =
        Numbers::of(from).zip(Numbers::of(to)).filter(|(from, to)| from.len() == to.len())?;
    // A quaternion and its negative are one rotation: go the short way.
    let opposed = is_rotation
        && from.as_slice().iter().zip(to.as_slice()).map(|(a, b)| a * b).sum::<f64>() < 0.0;
    let like = if from.is_integer() { to } else { from };
    Some(
        like.map(|index, _| {
            from.as_slice()[index] * (1.0 - weight)
                + to.as_slice()[index] * if opposed { -weight } else { weight }
        })
        .to_variant(),
    )
}

#[inline]
pub fn perform(entity: &Entity, action: Action) {
    let Some(binding) = entity.binding().filter(|_| entity.is_alive()) else {
        return;
    };
    match action {
        Action::Pose(pose) => binding.set_pose(entity, pose),
        Action::Lanes { slot, value, step } => set_lane_slot(entity, &binding, slot, &value, step),
        Action::Value { slot, value, step } => set_value_slot(entity, &binding, slot, &value, step),
    }
}

pub fn set_lane_slot(entity: &Entity, binding: &Binding, slot: usize, value: &Variant, step: bool) {
    let slot = &binding.lane_slots[slot];
    // A frozen body would carry what stands on it along at this speed as well as by its motion.
    if slot.is_motion
        && entity.remote.get()
        && is_rigid(&entity.node)
        && entity.node.get("freeze").booleanize()
    {
        return;
    }
    // A body's own idea of its velocity may be out of date with the physics server's.
    if let Some(old) = slot.property.get().filter(|old| slot.is_motion || old != value) {
        slot.property.set(value);
        step.then(|| entity.emit_changed(&binding.layout.lane_fields[slot.field].source, old));
    }
}

pub fn set_value_slot(
    entity: &Entity,
    binding: &Binding,
    slot: usize,
    value: &Variant,
    step: bool,
) {
    let slot = &binding.value_slots[slot];
    if let Some(old) =
        slot.property.get().filter(|old| old.get_type() != value.get_type() || old != value)
    {
        slot.property.set(value);
        step.then(|| entity.emit_changed(&binding.layout.values[slot.index].source, old));
    }
}
