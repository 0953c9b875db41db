//! Puts right what a client's own scripts change in an object that it does not simulate.
//!
//! The objects are looked at in turn. A difference is undone only if it is still there a little later
//! and the server has said nothing meanwhile, since some properties reset themselves on every peer.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use ahash::AHashSet;
use godot::classes::Os;
use godot::prelude::*;
use tandem_core::clock::Timing;
use tandem_core::state::Pose;

use super::perform::Presenter;
use super::prediction::Prediction;
use crate::engine::fingerprint::fingerprint;
use crate::engine::prefetch::{prefetch, prefetch_node};
use crate::world::Entity;
use crate::world::registry::Registry;
use crate::world::state::binding::Binding;
use crate::world::state::property::Property;
use crate::world::state::slot::Slot;

const ROUND_SECONDS: f32 = 1.6;
/// It is also how often a turn is taken: few and large ones find less of their code out of the cache.
const SECOND_LOOK_SECONDS: f32 = 0.2;
/// A property that has not taken its value this often is reported, and left until its next one.
const MOST_FAILURES: u8 = 2;

/// With the step at which it was found, and the pose that it was not in.
type Suspect = (u32, Rc<Entity>, Option<Pose>);

pub struct Audit {
    registry: Rc<Registry>,
    presenter: Rc<Presenter>,
    prediction: Rc<Prediction>,
    steps: Cell<u32>,
    /// How far the round has come through the objects.
    progress: Cell<f32>,
    suspects: RefCell<VecDeque<Suspect>>,
    /// Shared between entities, so that they stay in the cache.
    name_lists: RefCell<AHashSet<Rc<[StringName]>>>,
}

impl Audit {
    pub fn new(
        registry: Rc<Registry>,
        presenter: Rc<Presenter>,
        prediction: Rc<Prediction>,
    ) -> Self {
        Self {
            registry,
            presenter,
            prediction,
            steps: Cell::new(0),
            progress: Cell::new(0.0),
            suspects: RefCell::default(),
            name_lists: RefCell::default(),
        }
    }

    fn suspect(&self, entity: &Rc<Entity>, pose: Option<Pose>) {
        self.suspects.borrow_mut().push_back((self.steps.get(), entity.clone(), pose));
    }

    /// The entities whose turn it is, which are `share` of all.
    fn next_turn(&self, share: f32) -> Vec<Rc<Entity>> {
        let (all, start) = (self.registry.dense(), self.progress.get());
        let end = (start + share).min(1.0);
        self.progress.set(end.fract());
        let place = |progress: f32| (progress * all.len() as f32) as usize;
        let turn = all[place(start)..place(end)].iter().flatten();
        turn.clone().for_each(|entity| prefetch(Rc::as_ptr(entity), 2));
        turn.cloned().collect()
    }

    /// Once a physics step.
    pub fn step(&self, timing: &Timing) {
        self.presenter.failed.take().iter().for_each(|entity| self.suspect(entity, None));
        self.steps.update(|steps| steps + 1);
        let interval = timing.ticks(SECOND_LOOK_SECONDS);
        if !self.steps.get().is_multiple_of(interval) {
            return;
        }
        let turn = self.next_turn(interval as f32 / timing.ticks(ROUND_SECONDS) as f32);
        let is_due = |(step, ..): &mut (u32, _, _)| *step + interval <= self.steps.get();
        let suspects: Vec<_> =
            std::iter::from_fn(|| self.suspects.borrow_mut().pop_front_if(is_due)).collect();
        for (index, entity) in turn.iter().enumerate() {
            if let Some(ahead) = turn.get(index + 3) {
                prefetch_node(ahead.node.obj_sys());
            }
            if !is_as_verified(entity) {
                self.look_at(entity);
            }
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
        let pose =
            binding.pose.get().filter(|pose| self.pose_mismatch(entity, &binding, pose).is_some());
        let mut is_suspect = pose.is_some();
        for slot in binding.slots.iter().filter(|slot| self.is_changed(entity, &binding, slot)) {
            slot.is_suspect.set(true);
            is_suspect = true;
        }
        if is_suspect {
            self.suspect(entity, pose);
        } else if let Some(names) = self.plain_names(entity, &binding) {
            entity
                .verified
                .set(fingerprint_of(entity, &names).map(|fingerprint| (names, fingerprint)));
        }
    }

    /// The listed properties, if those and a plain transform are all that there is to look at.
    fn plain_names(&self, entity: &Entity, binding: &Binding) -> Option<Rc<[StringName]>> {
        let is_control = entity.placement.is_some() && entity.spatial().is_none();
        if is_control || binding.is_sized_by_physics || !entity.remote.get() {
            return None;
        }
        let listed = binding.slots.iter().filter(|slot| slot.is_listed());
        let names: Vec<_> =
            listed.map(|slot| slot.known_property()?.own_name().cloned()).collect::<Option<_>>()?;
        let lists = &mut self.name_lists.borrow_mut();
        if !lists.contains(&names[..]) {
            lists.insert(names[..].into());
        }
        lists.get(&names[..]).cloned()
    }

    fn pose_mismatch(
        &self,
        entity: &Rc<Entity>,
        binding: &Binding,
        pose: &Pose,
    ) -> Option<&'static str> {
        let is_drawn =
            entity.remote.get() && entity.present.get() && !entity.takeover.is_written_back.get();
        if is_drawn && !self.presenter.blends.borrow().contains(entity) {
            binding.pose_mismatch(entity, pose)
        } else {
            None
        }
    }

    fn is_changed(&self, entity: &Entity, binding: &Binding, slot: &Slot) -> bool {
        if !slot.is_listed() || slot.wanted.borrow().is_empty() {
            return false;
        }
        let Some(now) = slot.get(entity) else {
            return false;
        };
        let is_same = matches!(slot.change_of(&now, &self.registry.own_codec()), Ok(None));
        !(is_same
            || self.prediction.accounts_for(entity, slot)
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
        self.presenter.reassign(entity, &wrong);
    }

    fn warn_of_write(&self, entity: &Entity, name: &str) {
        if Os::singleton().is_debug_build() {
            entity.caution(&format!("this client changed \"{name}\", which another peer simulates, so it was put back. Change it there, or turn off the replica's undo_client_writes."));
        }
    }

    fn report_failure(&self, entity: &Entity, slot: &Slot) {
        let name = &slot.name;
        entity.complain(&match Property::resolve(&entity.node, name) {
            Err(why) => format!("the server replicates \"{name}\", but {why}. Use the same scene on both sides."),
            Ok(_) => format!("\"{name}\" does not take the server's value: it has no setter, or that changes the value."),
        });
    }
}

fn fingerprint_of(entity: &Entity, names: &[StringName]) -> Option<u64> {
    // SAFETY: a replica that is in the tree proves its node alive.
    unsafe { fingerprint(&entity.node, entity.spatial(), names, || entity.present.get()) }
}

fn is_as_verified(entity: &Entity) -> bool {
    let verified =
        entity.verified.take().filter(|(names, old)| fingerprint_of(entity, names) == Some(*old));
    let is_same = verified.is_some();
    entity.verified.set(verified);
    is_same
}

/// Listing one of these beside `sync_transform` sends it twice, each time rounded otherwise.
fn is_of_transform(name: &str) -> bool {
    let name = name.split(':').next().unwrap_or(name).trim_start_matches("global_");
    ["position", "rotation", "rotation_degrees", "quaternion", "basis", "transform"].contains(&name)
}
