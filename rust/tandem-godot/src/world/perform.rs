//! Carries out on a client's nodes what a frame has planned. Setters and signals run scripts here.

use std::rc::Rc;

use smallvec::SmallVec;
use tandem_core::Tick;
use tandem_core::state::{Pose, PoseExtras, Source, Value};

use super::assign::{Assignment, Stage};
use super::slot::{Carrier, Slot};
use super::{Entity, World};

/// One state of a property.
pub enum Data {
    Bytes(Value),
    Lanes(SmallVec<[i32; 4]>),
}

/// The parts of its pose that the server has set in an object that this client simulates.
pub struct WrittenPose {
    lanes: Vec<(u32, Vec<i32>)>,
    extras: Option<PoseExtras>,
    teleported: bool,
}

pub enum Action {
    Pose(Pose),
    WrittenPose(Box<WrittenPose>),
    /// The property has this state from this tick on.
    Step(Rc<Slot>, Tick, Data),
    /// It is drawn this far between two states.
    Between(Box<(Rc<Slot>, [Data; 2], f64)>),
    First(Box<Assignment>),
    /// For the object's nth input node.
    Input(u32, Value),
}

impl Data {
    pub fn lanes(lanes: &[i32]) -> Self {
        Self::Lanes(lanes.into())
    }
}

impl Action {
    pub fn between(slot: &Rc<Slot>, states: [Data; 2], weight: f64) -> Self {
        Self::Between(Box::new((slot.clone(), states, weight)))
    }

    pub fn written_pose(
        lanes: Vec<(u32, Vec<i32>)>,
        extras: Option<PoseExtras>,
        teleported: bool,
    ) -> Self {
        Self::WrittenPose(Box::new(WrittenPose { lanes, extras, teleported }))
    }
}

/// The steps of one object that are set together.
#[derive(Default)]
struct Batch {
    entity: Option<Rc<Entity>>,
    assignments: Vec<Assignment>,
    /// The properties whose state has changed, each with its bytes before.
    stepped: Vec<(Rc<Slot>, Value)>,
}

impl World {
    /// The actions of one object are in a row.
    pub(super) fn perform(&self, actions: &mut Vec<(Rc<Entity>, Action)>, stage: Stage) {
        let mut batch = Batch::default();
        for (entity, action) in actions.drain(..) {
            if let Some(other) = &batch.entity {
                let joins = Rc::ptr_eq(other, &entity)
                    && match &action {
                        Action::Step(slot, ..) => stage != Stage::Running || !batch.has(slot),
                        Action::First(_) | Action::Input(..) => true,
                        _ => false,
                    };
                if !joins {
                    self.finish(&mut batch, stage);
                }
            }
            let Some(binding) = entity.binding().filter(|_| entity.is_alive()) else {
                continue;
            };
            match action {
                Action::Pose(pose) => binding.set_pose(&entity, pose),
                Action::WrittenPose(written) => self.take_written_pose(&entity, *written),
                Action::Step(slot, tick, data) => {
                    self.step(&entity, slot, tick, data, stage, &mut batch)
                }
                Action::Between(between) if stage == Stage::Running => {
                    self.blend(&entity, *between)
                }
                Action::Between(_) => {}
                Action::First(assignment) => {
                    batch.assignments.push(*assignment);
                    batch.entity = Some(entity);
                }
                Action::Input(ordinal, bytes) => self.show_watched_input(&entity, ordinal, &bytes),
            }
        }
        self.finish(&mut batch, stage);
    }

    fn step(
        &self,
        entity: &Rc<Entity>,
        slot: Rc<Slot>,
        tick: Tick,
        data: Data,
        stage: Stage,
        batch: &mut Batch,
    ) {
        if stage == Stage::Running && matches!(slot.carrier, Carrier::Spawn(_)) {
            return;
        }
        let (assignment, bytes) = match data {
            Data::Lanes(lanes) => {
                let Some(assignment) = self.lanes_assignment(entity, &slot, &lanes) else {
                    return;
                };
                let bytes = assignment.bytes.clone();
                (Some(assignment), bytes)
            }
            Data::Bytes(bytes) => (None, bytes),
        };
        let old = self.want(entity, &slot, bytes.clone());
        slot.is_suspect.set(false);
        slot.is_between.set(false);
        batch.assignments.retain(|other| !Rc::ptr_eq(&other.slot, &slot));
        if stage != Stage::Running || !self.was_foreseen(&slot, tick, &old) {
            batch.assignments.extend(assignment.or_else(|| self.wanted_assignment(entity, &slot)));
        }
        if slot.is_listed() && old != bytes {
            batch.stepped.push((slot, old));
        }
        batch.entity = Some(entity.clone());
    }

    /// Sets the properties to what they are known to be, and emits `property_changed`.
    pub(super) fn reassign(&self, entity: &Rc<Entity>, slots: &[Rc<Slot>]) {
        let assignments =
            slots.iter().filter_map(|slot| self.wanted_assignment(entity, slot)).collect();
        self.finish(
            &mut Batch { entity: Some(entity.clone()), assignments, stepped: Vec::new() },
            Stage::Running,
        );
    }

    fn finish(&self, batch: &mut Batch, stage: Stage) {
        let Some(entity) = batch.entity.take() else {
            return;
        };
        if stage == Stage::Running && entity.remote.get() {
            self.guard_from_setters(&entity, &mut batch.assignments);
        }
        let mut changed = self.assign(&entity, &batch.assignments, stage);
        if batch.assignments.iter().any(|it| it.slot.failures.get() > 0) {
            self.audit.borrow_mut().suspect(&entity, None);
        }
        batch.assignments.clear();
        if stage != Stage::Running || !entity.is_listened_to() {
            return batch.stepped.clear();
        }
        // The node of a blended or foreseen property has left its old state behind already.
        changed.retain(|(slot, _)| {
            !slot.is_blended || batch.stepped.iter().any(|(it, _)| Rc::ptr_eq(it, slot))
        });
        for (slot, bytes) in batch.stepped.drain(..) {
            let set = changed.iter().position(|(other, _)| Rc::ptr_eq(other, &slot));
            match (self.own_codec().decode(&bytes), set) {
                (Some(old), Some(position)) if slot.is_blended => changed[position].1 = old,
                (Some(old), None) if entity.remote.get() || slot.foreseen.borrow().is_some() => {
                    changed.push((slot, old))
                }
                _ => {}
            }
        }
        changed.into_iter().for_each(|(slot, old)| entity.emit_changed(&slot.name, old));
    }

    /// A setter may change another listed variable, which the server has since put back.
    fn guard_from_setters(&self, entity: &Rc<Entity>, assignments: &mut Vec<Assignment>) {
        let Some(binding) =
            entity.binding().filter(|it| it.slots.len() > assignments.len() && entity.is_alive())
        else {
            return;
        };
        if !assignments.iter().any(|it| self.runs_setter(entity, &it.slot)) {
            return;
        }
        for slot in binding.slots.iter().filter(|slot| slot.is_listed() && !slot.is_blended) {
            const SMALL: usize = 64;
            let is_at_rest = slot.wanted.borrow().len() <= SMALL
                && assignments.iter().all(|it| !Rc::ptr_eq(&it.slot, slot))
                && slot.get(entity).is_some_and(|now| {
                    let bytes = slot.bytes_of(&now, &self.own_codec());
                    *slot.wanted.borrow() == bytes
                });
            if is_at_rest {
                assignments.extend(self.wanted_assignment(entity, slot));
            }
        }
    }

    fn blend(&self, entity: &Entity, (slot, states, weight): (Rc<Slot>, [Data; 2], f64)) {
        let Some(now) = slot.get(entity) else {
            return;
        };
        let [from, to] = states.map(|state| match state {
            Data::Bytes(bytes) => self.own_codec().decode(&bytes),
            Data::Lanes(lanes) => slot.restore(&lanes, &now),
        });
        slot.is_suspect.set(false);
        slot.is_between.set(true);
        if let (Some(from), Some(to), Some(blend)) =
            (from, to, entity.is_alive().then(|| slot.blend(entity)).flatten())
        {
            let value = blend.between(&from, &to, weight).unwrap_or(from);
            if value != now {
                slot.set(entity, &value, &now);
            }
        }
    }

    fn take_written_pose(&self, entity: &Entity, written: WrittenPose) {
        let Some(binding) = entity.binding() else {
            return;
        };
        let is_pose = |field: u32| {
            let source = &binding.layout.lane_fields[field as usize].source;
            matches!(source, Source::Position | Source::Rotation | Source::Scale)
        };
        let placement = entity.placement.as_ref().filter(|_| {
            written.extras.is_some() || written.lanes.iter().any(|(field, _)| is_pose(*field))
        });
        let mut lanes = binding.lanes.borrow().clone();
        if let Some(placement) = placement {
            binding.write_pose(
                &binding.extras.get().zoom_in(placement.read(binding.parts).0),
                &mut lanes,
            );
        }
        for (field, own) in &written.lanes {
            let (_, range) =
                binding.layout.lane_ranges().nth(*field as usize).expect("the core has checked it");
            lanes[range.clone()].copy_from_slice(own);
            binding.lanes.borrow_mut()[range].copy_from_slice(own);
        }
        if let Some(extras) = written.extras {
            binding.extras.set(extras);
            binding.has_new_extras.set(true);
        }
        if placement.is_some() {
            binding.set_pose(entity, binding.layout.read_pose(&lanes, &Pose::IDENTITY));
            self.predictions.of(entity).inspect(|predictor| predictor.skip_smoothing());
        }
        if written.teleported && entity.present.get() {
            entity.node.clone().reset_physics_interpolation();
        }
    }
}

impl Batch {
    fn has(&self, slot: &Rc<Slot>) -> bool {
        self.assignments.iter().any(|it| Rc::ptr_eq(&it.slot, slot))
    }
}
