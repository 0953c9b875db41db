//! Puts right what a client's own scripts change in an object that it does not simulate.
//!
//! The objects are looked at in turn. A difference is undone only if it is still there a little later
//! and the server has said nothing meanwhile, since some properties reset themselves on every peer.

use std::collections::VecDeque;
use std::rc::Rc;

use godot::classes::Os;
use godot::prelude::*;
use tandem_core::state::Pose;

use super::binding::Binding;
use super::property::Property;
use super::slot::Slot;
use super::{Entity, World};
use crate::engine::direct::prefetch;
use crate::engine::spatial::Spatial;

const ROUND_SECONDS: f32 = 1.6;
/// It is also how often a turn is taken: few and large ones find less of their code out of the cache.
const SECOND_LOOK_SECONDS: f32 = 0.2;
/// A property that has not taken its value this often is reported, and left until its next one.
const MOST_FAILURES: u8 = 2;

#[derive(Default)]
pub struct Audit {
    steps: u32,
    /// How far the round has come through the objects.
    progress: f32,
    /// Each with the step at which it was found, and the pose that it was not in.
    suspects: VecDeque<(u32, Rc<Entity>, Option<Pose>)>,
    /// The bodies that the engine moves back, each with its transform as last seen.
    pub written_back: Vec<(Rc<Entity>, glam::Affine3A, Option<Pose>)>,
}

impl Audit {
    pub fn suspect(&mut self, entity: &Rc<Entity>, pose: Option<Pose>) {
        self.suspects.push_back((self.steps, entity.clone(), pose));
    }
}

impl World {
    /// Once a physics step, on a client.
    pub(super) fn audit(&self) {
        let Some(timing) = self.client(|client| client.timing()).flatten() else {
            return;
        };
        let interval = timing.ticks(SECOND_LOOK_SECONDS);
        let (turn, suspects): (Vec<_>, Vec<_>) = {
            let (audit, registry) = (&mut *self.audit.borrow_mut(), self.registry.borrow());
            audit.steps += 1;
            if !audit.steps.is_multiple_of(interval) {
                return;
            }
            let place = |progress: f32| (progress.min(1.0) * registry.dense.len() as f32) as usize;
            let start = place(audit.progress);
            audit.progress += interval as f32 / timing.ticks(ROUND_SECONDS) as f32;
            let turn = registry.dense[start..place(audit.progress)].iter().flatten();
            turn.clone().for_each(|entity| prefetch(Rc::as_ptr(entity), 2));
            let turn = turn.cloned().collect();
            if audit.progress >= 1.0 {
                audit.progress = 0.0;
            }
            let due = audit.steps.saturating_sub(interval);
            (
                turn,
                std::iter::from_fn(|| audit.suspects.pop_front_if(|(step, ..)| *step <= due))
                    .collect(),
            )
        };
        for few in turn.chunks(16) {
            for entity in few {
                entity.binding.borrow().iter().for_each(|binding| prefetch(Rc::as_ptr(binding), 5));
                prefetch(entity.node.obj_sys(), 4);
            }
            few.iter().for_each(|entity| self.look_at(entity));
        }
        suspects.iter().for_each(|(_, entity, pose)| self.put_right(entity, *pose));
    }

    fn audited(&self, entity: &Entity) -> Option<Rc<Binding>> {
        let is_others =
            |binding: &Rc<Binding>| entity.remote.get() || !binding.layout.owner_authority;
        entity.binding().filter(|binding| entity.present.get() && is_others(binding))
    }

    fn look_at(&self, entity: &Rc<Entity>) {
        let Some(binding) = self.audited(entity).filter(|binding| binding.undoes_client_writes)
        else {
            return;
        };
        entity.takeover.renew(&entity.node);
        let local = entity.spatial().map(Spatial::local);
        let is_as_before = binding.is_verified.get() && Some(binding.verified.get()) == local;
        let is_wrong = |pose: &Pose| self.pose_mismatch(entity, &binding, pose).is_some();
        let pose = binding.pose.get().filter(|pose| !is_as_before && is_wrong(pose));
        binding.is_verified.set(pose.is_none());
        binding.verified.set(local.unwrap_or_default());
        let mut is_suspect = pose.is_some();
        for slot in binding.slots.iter().filter(|slot| self.is_changed(entity, &binding, slot)) {
            slot.is_suspect.set(true);
            is_suspect = true;
        }
        if is_suspect {
            self.audit.borrow_mut().suspect(entity, pose);
        }
    }

    fn pose_mismatch(
        &self,
        entity: &Rc<Entity>,
        binding: &Binding,
        pose: &Pose,
    ) -> Option<&'static str> {
        let is_drawn =
            entity.remote.get() && entity.present.get() && !entity.takeover.is_written_back.get();
        let mismatch = is_drawn.then(|| binding.pose_mismatch(entity, pose))??;
        let scratch = self.drawing.take();
        let is_blending = scratch.is_blending(entity);
        self.drawing.set(scratch);
        (!is_blending).then_some(mismatch)
    }

    fn is_changed(&self, entity: &Entity, binding: &Binding, slot: &Slot) -> bool {
        if !slot.is_listed() || slot.wanted.borrow().is_empty() {
            return false;
        }
        let Some(now) = slot.get(entity) else {
            return false;
        };
        let mut bytes = self.bytes.take();
        let is_same = slot.encode(&now, &self.own_codec(), &mut bytes).is_ok()
            && slot.held.borrow()[..] == bytes[..];
        self.bytes.set(bytes);
        !(is_same
            || self.is_predicted(entity, slot)
            || (binding.has_pose() && is_of_transform(&slot.name)))
    }

    fn put_right(&self, entity: &Rc<Entity>, pose: Option<Pose>) {
        let Some(binding) = self.audited(entity) else {
            return;
        };
        if let Some(pose) = pose.filter(|pose| binding.pose.get() == Some(*pose))
            && let Some(name) = self.pose_mismatch(entity, &binding, &pose)
        {
            if !binding.is_rigid {
                self.warn_of_write(entity, name);
            }
            binding.has_new_extras.set(name == "top_level");
            binding.set_pose(entity, pose);
        }
        let mut wrong = Vec::new();
        for slot in &binding.slots {
            let is_written = slot.is_suspect.take() && self.is_changed(entity, &binding, slot);
            // The engine moves what a global property is measured from, and a tick may guess wrong.
            let is_ours = slot.is_between.get() || slot.foreseen.borrow().is_some();
            if is_written && !is_ours && !slot.name.contains("global_") {
                self.warn_of_write(entity, &slot.name);
            }
            if slot.failures.get() >= MOST_FAILURES && entity.is_alive() {
                self.report_failure(entity, slot);
            } else if is_written || slot.failures.get() > 0 {
                wrong.push(slot.clone());
            }
        }
        self.reassign(entity, &wrong);
    }

    fn warn_of_write(&self, entity: &Entity, name: &str) {
        if Os::singleton().is_debug_build() {
            self.caution(&entity.node, &format!("this client changed \"{name}\", which another peer simulates, so it was put back. Change it there, or turn off the replica's undo_client_writes."));
        }
    }

    fn report_failure(&self, entity: &Entity, slot: &Slot) {
        let name = &slot.name;
        self.complain(&entity.node, &match Property::resolve(&entity.node, name) {
            Err(why) => format!("the server replicates \"{name}\", but {why}. Use the same scene on both sides."),
            Ok(_) => format!("\"{name}\" does not take the server's value: it has no setter, or that changes the value."),
        });
    }

    /// At the start of a tick. If a body's parent moves before the physics steps, the body is sent to
    /// wherever its node then is, and so would never get to where it is drawn.
    pub(super) fn place_nested_bodies(&self) {
        let is_nested = |entity: &Rc<Entity>| {
            let mirror = self.mirror.borrow();
            let record = entity.id.get().and_then(|id| mirror.records.get(&id));
            record.is_some_and(|record| record.parent.base.is_some())
        };
        let bodies: Vec<_> = {
            let audit = self.audit.borrow();
            audit
                .written_back
                .iter()
                .map(|(entity, ..)| entity)
                .filter(|it| is_nested(it))
                .cloned()
                .collect()
        };
        for entity in bodies.iter().filter(|entity| entity.present.get() && entity.remote.get()) {
            if let Some(binding) = entity.binding()
                && let Some(pose) = binding.pose.get()
                && binding.pose_mismatch(entity, &pose).is_some()
            {
                binding.set_pose(entity, pose);
            }
        }
    }

    /// After the frame's poses are set: those at rest may be where the engine has put them.
    pub(super) fn undo_engine_moves(&self) {
        let mut bodies = std::mem::take(&mut self.audit.borrow_mut().written_back);
        bodies.retain_mut(|(entity, seen, drawn)| {
            let Some(binding) = entity.binding().filter(|it| it.is_guarded.get()) else {
                return false;
            };
            if !entity.takeover.is_written_back.get() {
                binding.is_guarded.set(false);
                return false;
            }
            let is_at_rest = std::mem::replace(drawn, binding.pose.get()) == *drawn;
            if !is_at_rest {
                *seen = glam::Affine3A::NAN;
            }
            if let Some((pose, spatial)) =
                drawn.zip(entity.spatial()).filter(|_| is_at_rest && entity.present.get())
                && std::mem::replace(seen, spatial.local()) != *seen
                && (binding.pose_mismatch(entity, &pose).is_some()
                    || binding.has_wrong_size(entity))
            {
                entity.takeover.renew(&entity.node);
                binding.set_pose(entity, pose);
                *seen = glam::Affine3A::NAN;
            }
            true
        });
        self.audit.borrow_mut().written_back.append(&mut bodies);
    }
}

/// Listing one of these beside `sync_transform` sends it twice, each time rounded otherwise.
fn is_of_transform(name: &str) -> bool {
    let name = name.split(':').next().unwrap_or(name).trim_start_matches("global_");
    ["position", "rotation", "rotation_degrees", "quaternion", "basis", "transform"].contains(&name)
}
