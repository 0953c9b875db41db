//! Carries out on a client's nodes what a frame has planned. Setters and signals run scripts here.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::Vec3;
use tandem_core::client::Client;
use tandem_core::state::{Pose, Source, Value};
use tandem_core::{NetId, Tick};

use super::action::{Action, Data, WrittenPose};
use super::plan::{Actions, Blends, Pass, Plan, plan, plan_all, plan_writes};
use super::prediction::{foreseen, tolerance};
use super::references::{Referrers, wanted_assignment};
use crate::engine::prefetch::Fetcher;
use crate::world::input::Inputs;
use crate::world::prediction::Predictions;
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::state::assign::{Assignment, Stage, assign, runs_setter};
use crate::world::state::slot::{Carrier, Slot};
use crate::world::{Entity, Shared};

/// The steps of one object that are set together.
#[derive(Default)]
struct Batch {
    entity: Option<Rc<Entity>>,
    assignments: Vec<Assignment>,
    /// The properties whose state has changed, each with its bytes before.
    stepped: Vec<(Rc<Slot>, Value)>,
}

pub struct Presenter {
    client: Rc<Core<Client>>,
    registry: Rc<Registry>,
    predictions: Rc<Predictions>,
    inputs: Rc<Inputs>,
    pub referrers: Referrers,
    pub blends: RefCell<Blends>,
    /// Entities with a property that did not take its value, for the audit.
    pub failed: RefCell<Vec<Rc<Entity>>>,
    spare: Cell<Plan>,
}

impl Presenter {
    pub fn new(shared: &Shared, client: Rc<Core<Client>>) -> Self {
        Self {
            client,
            registry: shared.registry.clone(),
            predictions: shared.predictions.clone(),
            inputs: shared.inputs.clone(),
            referrers: Referrers::default(),
            blends: RefCell::default(),
            failed: RefCell::default(),
            spare: Cell::default(),
        }
    }

    pub fn present(&self, pass: Pass) {
        let mut planned = self.spare.take();
        plan_all(
            &mut self.client.get(),
            &self.registry.dense(),
            &self.predictions,
            &mut self.blends.borrow_mut(),
            pass,
            &mut planned,
        );
        self.carry_out(&mut planned, Stage::Running);
        self.spare.set(planned);
    }

    /// Sets one node's state at once, as of the event that is running if the view has not reached it.
    /// At any stage but the last, every value is set anew.
    pub fn present_now(&self, entity: &Rc<Entity>, stage: Stage) {
        let Some((id, binding)) = entity.id.get().zip(entity.binding()) else {
            return;
        };
        binding.forget();
        let mut planned = self.spare.take();
        self.client.get().visit(id, |replica, drawing| {
            if stage != Stage::Running {
                replica.restart_values(drawing.released);
            }
            let time = drawing.time.max(drawing.released.into());
            plan(entity, &self.predictions, replica, time, drawing, &mut planned);
        });
        if stage != Stage::Running {
            let first = entity.first_values.borrow().assignments();
            planned
                .actions
                .extend(first.into_iter().map(|it| (entity.clone(), Action::First(Box::new(it)))));
        }
        self.carry_out(&mut planned, stage);
        self.spare.set(planned);
    }

    /// For an object that this client simulates.
    pub fn take_writes(&self, entity: &Rc<Entity>) {
        let mut actions = Vec::new();
        if let Some(id) = entity.id.get() {
            self.client
                .get()
                .visit(id, |replica, drawing| plan_writes(entity, replica, drawing, &mut actions));
        }
        self.perform(&mut actions, Stage::Running);
    }

    /// Has every value set again, the next time that any is.
    pub fn restart_values(&self, entity: &Entity) {
        if let Some(id) = entity.id.get() {
            self.client
                .get()
                .visit(id, |replica, drawing| replica.restart_values(drawing.released));
        }
    }

    /// Draws the entity at `position` for now, and eases it over to where the server has it.
    pub fn blend_from(&self, entity: &Rc<Entity>, position: Vec3) {
        if let (Some(spatial), true) =
            (entity.spatial(), entity.remote.get() && entity.present.get())
        {
            self.blends.borrow_mut().offsets.push((entity.clone(), position - spatial.position()));
            spatial.clone().set_position(position);
        }
    }

    /// The object's node has just come or gone, so all that names it is set again.
    pub fn renew_references(&self, id: NetId) {
        for entity in self.referrers.of(id).into_iter().filter_map(|key| self.registry.of_key(key))
        {
            if entity.first_values.borrow().is_arriving {
                continue;
            }
            super::first_values::renew(&entity, &self.registry.own_codec());
            let mut slots =
                entity.binding().map(|binding| binding.slots.clone()).unwrap_or_default();
            slots.retain(|slot| slot.nodes.borrow().contains(&id));
            self.reassign(&entity, &slots);
        }
    }

    fn wanted_assignment(&self, entity: &Entity, slot: &Rc<Slot>) -> Option<Assignment> {
        wanted_assignment(entity, slot, &self.registry.own_codec())
    }

    fn carry_out(&self, Plan { poses, actions }: &mut Plan, stage: Stage) {
        if !poses.is_empty() {
            set_poses(poses);
            poses.clear();
        }
        if !actions.is_empty() {
            self.perform(actions, stage);
        }
    }

    fn perform(&self, actions: &mut Actions, stage: Stage) {
        let (mut batch, mut fetched) = (Batch::default(), 0);
        let mut actions = actions.drain(..);
        loop {
            if fetched == 0 {
                fetched = Entity::FETCHED_AT_ONCE;
                Entity::prefetch_properties(
                    actions.as_slice().iter().take(fetched).map(|it| &it.0),
                );
            }
            fetched -= 1;
            let Some((entity, action)) = actions.next() else { break };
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
            if entity.binding.borrow().is_none() || !entity.is_alive() {
                continue;
            }
            entity.verified.take();
            match action {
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
                Action::Input(ordinal, bytes) => self.inputs.show_watched(&entity, ordinal, &bytes),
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
                let Some(assignment) =
                    Assignment::of_lanes(entity, &slot, &lanes, &self.registry.own_codec())
                else {
                    return;
                };
                let bytes = assignment.bytes.clone();
                (Some(assignment), bytes)
            }
            Data::Bytes(bytes) => (None, bytes),
        };
        let old = self.referrers.want(entity, &slot, bytes.clone());
        slot.is_suspect.set(false);
        slot.is_between.set(false);
        batch.assignments.retain(|other| !Rc::ptr_eq(&other.slot, &slot));
        let is_foreseen = stage == Stage::Running
            && foreseen::take(
                &slot,
                tick,
                &old,
                tolerance(&self.client),
                &self.registry.own_codec(),
            );
        if !is_foreseen {
            batch.assignments.extend(assignment.or_else(|| self.wanted_assignment(entity, &slot)));
        }
        if slot.is_listed() && old != bytes {
            batch.stepped.push((slot, old));
        }
        batch.entity = Some(entity.clone());
    }

    /// Sets the properties to what they are known to be, and emits `property_changed`.
    pub fn reassign(&self, entity: &Rc<Entity>, slots: &[Rc<Slot>]) {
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
        entity.verified.take();
        if stage == Stage::Running && entity.remote.get() {
            self.guard_from_setters(&entity, &mut batch.assignments);
        }
        let mut changed = assign(&entity, &batch.assignments, stage, &self.registry.own_codec());
        if batch.assignments.iter().any(|it| it.slot.failures.get() > 0) {
            self.failed.borrow_mut().push(entity.clone());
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
            match (self.registry.own_codec().decode(&bytes), set) {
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
        if !assignments.iter().any(|it| runs_setter(entity, &it.slot)) {
            return;
        }
        for slot in binding.slots.iter().filter(|slot| slot.is_listed() && !slot.is_blended) {
            const SMALL: usize = 64;
            let is_at_rest = slot.wanted.borrow().len() <= SMALL
                && assignments.iter().all(|it| !Rc::ptr_eq(&it.slot, slot))
                && slot.get(entity).is_some_and(|now| {
                    let bytes = slot.bytes_of(&now, &self.registry.own_codec());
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
            Data::Bytes(bytes) => self.registry.own_codec().decode(&bytes),
            Data::Lanes(lanes) => slot.restore(&lanes, &now),
        });
        slot.is_suspect.set(false);
        slot.is_between.set(true);
        if let (Some(from), Some(to), true) = (from, to, entity.is_alive())
            && let Some(blend) = slot.blend(entity)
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
        let has_pose =
            written.extras.is_some() || written.lanes.iter().any(|(field, _)| is_pose(*field));
        let placement = if has_pose { entity.placement.as_ref() } else { None };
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
            self.predictions.skip_smoothing(entity);
        }
        if written.teleported {
            entity.skip_interpolation();
        }
    }
}

fn set_poses(poses: &[(Rc<Entity>, Pose)]) {
    const AHEAD: usize = 6;
    let fetcher = Fetcher::get();
    for ahead in 0..poses.len() + AHEAD {
        if let Some((entity, _)) = poses.get(ahead) {
            let is_flat = entity.placement.as_ref().is_some_and(|it| it.is_flat());
            fetcher.for_moving(entity.node.obj_sys(), is_flat);
        }
        if let Some((entity, pose)) = poses.get(ahead.wrapping_sub(AHEAD))
            && let Some(binding) = entity.binding()
        {
            entity.verified.take();
            binding.set_pose(entity, *pose);
        }
    }
}

impl Batch {
    fn has(&self, slot: &Rc<Slot>) -> bool {
        self.assignments.iter().any(|it| Rc::ptr_eq(&it.slot, slot))
    }
}
